import { formatAddress } from "../model/addresses/address.ts";
import type { Probe } from "../model/workload/pod.ts";
import { attempt, failure, onceOpen, USER_AGENT } from "./attempt.ts";
import type { ProbeFailure, ProbeResult, ProbeTarget } from "./strategy.ts";

type HttpGet = NonNullable<Probe["httpGet"]>;
type ResponseHead = { ok: true; status: number; location?: string };

const MAX_REDIRECTS = 10;
const MAX_HEAD_BYTES = 65_536;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];
const DEFAULT_HEADERS = [
  { name: "User-Agent", value: USER_AGENT },
  { name: "Accept", value: "*/*" },
];

/**
 * Passes on 200 to 399. A redirect within the target is followed. One that leads elsewhere passes, and is not followed.
 */
export async function probeHttpGet(get: HttpGet, target: ProbeTarget): Promise<ProbeResult> {
  const secure = get.scheme?.toUpperCase() === "HTTPS";
  // Like the kubelet, this checks no certificate and presents none.
  const tls = secure ? {} : undefined;
  const fields = headerLines(get, target);
  if (fields.some((line) => /[\r\n\0]/.test(line))) return failure("a header of the probe holds a line break");
  const origin = `${secure ? "https" : "http"}://${formatAddress(target)}`;
  const deadlineMs = target.clock.nowMs() + target.timeoutMs;
  let url = URL.parse(`${origin}/${(get.path ?? "").replace(/^\//, "")}`);
  if (!url) return failure(`${origin} is not a valid address`);
  let { timeoutMs } = target;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const request = [`GET ${url.pathname}${url.search} HTTP/1.1`, ...fields, "", ""].join("\r\n");
    const answer = await fetchHead(request, { ...target, timeoutMs, tls });
    if (!answer.ok) return answer;
    const { status, location } = answer;
    if (status < 200 || status > 399) {
      const failed = failure(`GET ${url.pathname} answered ${status}`);
      return status === 401 || status === 403 ? { ...failed, denied: true } : failed;
    }
    const next: URL | null = location && REDIRECT_STATUSES.includes(status) ? URL.parse(location, url.href) : null;
    if (next?.origin !== url.origin) return secure ? { ok: true } : { ok: true, protocol: "http1" };
    url = next;
    timeoutMs = Math.max(1, Math.round(deadlineMs - target.clock.nowMs()));
  }
  return failure(`stopped after ${MAX_REDIRECTS} redirects`);
}

/** A declared header replaces the default of that name, and an empty one removes it. */
function headerLines({ httpHeaders = [] }: HttpGet, target: ProbeTarget): string[] {
  const declared = httpHeaders.filter(({ name, value }) => value !== "" || name.toLowerCase() !== "host");
  const names = new Set(declared.map(({ name }) => name.toLowerCase()));
  const defaults = [{ name: "Host", value: formatAddress(target) }, ...DEFAULT_HEADERS];
  const isDefault = (name: string): boolean => defaults.some((each) => each.name.toLowerCase() === name.toLowerCase());
  return [
    ...defaults.filter(({ name }) => !names.has(name.toLowerCase())),
    ...declared.filter(({ name, value }) => value !== "" || !isDefault(name)),
    { name: "Connection", value: "close" },
  ].map(({ name, value }) => `${name}: ${value}`);
}

function fetchHead(request: string, target: ProbeTarget): Promise<ResponseHead | ProbeFailure> {
  return attempt<ResponseHead>(
    target,
    (socket, settle, guarded) => {
      let received = "";
      onceOpen(
        socket,
        guarded(() => socket.write(request)),
      );
      socket.on(
        "data",
        guarded((bytes: Buffer) => {
          // Interim responses are skipped.
          received = (received + bytes.toString("latin1")).replace(/^(HTTP\/1\.\d 1(?!01)\d\d.*?\r?\n\r?\n)+/s, "");
          if (!"HTTP/1.".startsWith(received.slice(0, 7))) return settle(failure("the answer is not HTTP/1"));
          const headEnd = received.search(/\n\r?\n/);
          if (headEnd < 0) {
            if (received.length > MAX_HEAD_BYTES) settle(failure("the answer's head is too large"));
            return;
          }
          const location = /^location:(.*)$/im.exec(received.slice(0, headEnd))?.[1]?.trim();
          settle({ ok: true, status: Number(received.slice(9, 12)) || 0, location });
        }),
      );
    },
    "http1",
  );
}
