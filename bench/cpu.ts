import { drive, generatorOf, type Load, type Outcome } from "./load.ts";
import type { Process } from "./process.ts";
import { type Line, MIB, median, type Row, spread, verdict } from "./report.ts";
import { type Settings, Stage } from "./stage.ts";
import { GRPC_MESSAGE } from "./workload.ts";

/** The warm-up ends at whichever limit comes first. Either lets the JIT compiler finish and connection pools fill. */
const WARM_UP = { requests: 100_000, seconds: 8 };

/** Rouse's CPU time should be at most this many times the baseline's. */
const BASELINE_TARGET = 1.05;
export const HTTP1_TARGETS = { traefik: 3.5, nginx: 1, haproxy: 0.85 };
/** With a policy, Rouse's CPU time should be at most 1.15 times nginx's. */
export const POLICY_TARGETS = { nginx: 0.87 };

/** For a new connection, Rouse's CPU time should be at most 1.25 times nginx's. */
const CONNECT_TARGETS = { nginx: 0.8 };

export const BROWSER_HEADERS = [
  "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
  "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
  "Accept-Encoding: gzip, deflate, br, zstd",
  "Accept-Language: en-GB,en;q=0.9",
  "Referer: https://www.example.com/catalogue/page/2",
  "Cookie: session=6f1c2d9e4b7a48c3a5e0d1f2b3c4d5e6; theme=dark; consent=1",
  "Sec-Fetch-Dest: document",
  "Sec-Fetch-Mode: navigate",
  "Sec-Fetch-Site: same-origin",
];

export const HTTP1: Load = {
  client: "http1",
  upstream: "http1",
  connections: 64,
  paths: ["/"],
  headers: BROWSER_HEADERS,
};
const LARGE: Load = { ...HTTP1, largeBodies: true };
const CONNECT: Load = { ...HTTP1, headers: [...BROWSER_HEADERS, "Connection: close"] };
const CONNECT_TLS: Load = { ...CONNECT, client: "http1-tls" };
const H2C: Load = { ...HTTP1, client: "h2c", upstream: "h2c", connections: 8, streams: 8 };
const VARIED: Load = {
  ...H2C,
  paths: Array.from({ length: 1000 }, (_, index) => `/varied/${index}?page=${(index * 7919) % 1000}`),
  literalFields: true,
};
const GRPC: Load = {
  ...H2C,
  paths: ["/bench.Echo/Call"],
  headers: ["content-type: application/grpc", "te: trailers", "user-agent: grpc-go/1.70.0"],
  body: GRPC_MESSAGE,
};

interface Sample extends Outcome {
  cpuMicros: number;
  residentBytes: number;
}

/** Each peer in `targets` should take at least that many times Rouse's CPU time. */
function row(title: string, load: Load, targets: Record<string, number>): Row {
  return {
    title,
    needs: [generatorOf(load)],
    async measure(settings) {
      // Only nginx is configured for a policy, and an earlier build may not have it.
      const peers = settings.peers.filter((name) => name === "nginx");
      await using stage = await Stage.start(load.policy ? { ...settings, peers, baseline: undefined } : settings, load);
      return await compare(stage, load, settings, targets);
    },
  };
}

export const CPU_ROWS: Record<string, Row> = {
  http1: row("HTTP/1.1, 64 connections, browser-like headers", HTTP1, HTTP1_TARGETS),
  auth: row("HTTP/1.1 with external auth", { ...HTTP1, policy: "auth" }, POLICY_TARGETS),
  "auth-scaled": row(
    "The same, with an auth service that Rouse scales",
    { ...HTTP1, policy: "auth-scaled" },
    POLICY_TARGETS,
  ),
  h2c: row("h2c to h2c, 8 connections of 8 streams", H2C, { traefik: 8, haproxy: 1 }),
  "h2c-varied": row("h2c to h2c, 1,000 paths, every field a literal", VARIED, { traefik: 8, haproxy: 1 }),
  grpc: row("gRPC-shaped calls: a small body each way, and trailers", GRPC, { traefik: 8, haproxy: 1 }),
  tls: row("HTTP/2 over TLS to HTTP/1.1", { ...H2C, client: "h2-tls", upstream: "http1" }, { traefik: 5, nginx: 1 }),
  connect: row("A new connection for each request", CONNECT, CONNECT_TARGETS),
  "connect-tls": row("A new connection for each request, with a full TLS handshake", CONNECT_TLS, CONNECT_TARGETS),
  "connect-resumed": row(
    "A new connection for each request, with a resumed TLS session",
    { ...CONNECT_TLS, resumes: true },
    CONNECT_TARGETS,
  ),
  "64k": row("64 KiB responses, 64 connections", { ...LARGE, paths: ["/files/64k"] }, { haproxy: 0.8 }),
  "10m": row("10 MiB responses, 4 connections", { ...LARGE, connections: 4, paths: ["/files/10m"] }, { haproxy: 0.8 }),
};

export async function warmUp(load: Load, port: number, folder: string): Promise<void> {
  for (let seconds = 0, requests = 0; seconds < WARM_UP.seconds && requests < WARM_UP.requests; seconds++) {
    requests += (await drive(load, port, 1, folder)).requests;
  }
}

/** A proxy, and the load that it is measured under. */
export interface Subject {
  name: string;
  server: Process;
  port: number;
  load: Load;
}

/** Each round measures every proxy, starting with a different one, so that a noisy moment favours none of them. */
export async function takeSamples(
  subjects: Subject[],
  settings: Settings,
  folder: string,
): Promise<Map<string, Sample[]>> {
  const samples = new Map(subjects.map(({ name }): [string, Sample[]] => [name, []]));
  for (const { load, port } of subjects) await warmUp(load, port, folder);
  for (let round = 0; round < settings.rounds; round++) {
    for (let turn = 0; turn < subjects.length; turn++) {
      const { name, server, port, load } = subjects[(round + turn) % subjects.length] as Subject;
      const before = server.cpuSeconds();
      const outcome = await drive(load, port, settings.seconds, folder);
      const cpuMicros = ((server.cpuSeconds() - before) * 1e6) / outcome.requests;
      samples.get(name)?.push({ ...outcome, cpuMicros, residentBytes: server.residentBytes() });
    }
  }
  return samples;
}

export async function compare(
  { contenders, folder }: Pick<Stage, "contenders" | "folder">,
  load: Load,
  settings: Settings,
  targets: Record<string, number>,
): Promise<Line[]> {
  const subjects = contenders.map((contender) => ({ ...contender, load }));
  return summarise(await takeSamples(subjects, settings, folder), settings.seconds, targets);
}

export function summarise(samples: Map<string, Sample[]>, seconds: number, targets: Record<string, number>): Line[] {
  const ours = samples.get("rouse") as Sample[];
  const baseline = samples.get("baseline");
  return [...samples].map(([name, rounds]) => {
    const all = (key: keyof Sample): number[] => rounds.map((sample) => sample[key]);
    const ratios = rounds.map((sample, round) => sample.cpuMicros / (ours[round] as Sample).cpuMicros);
    const target = targets[name];
    const overBaseline =
      name === "rouse" && baseline?.map((it, round) => (ours[round] as Sample).cpuMicros / it.cpuMicros);
    return {
      Proxy: name,
      "CPU µs a request": spread(all("cpuMicros"), 1),
      "Over Rouse's": name === "rouse" ? "" : spread(ratios, 2),
      Target: target === undefined ? "" : verdict(String(target), median(ratios) >= target),
      ...(overBaseline && {
        "Over the baseline's": spread(overBaseline, 3),
        Target: verdict(`at most ${BASELINE_TARGET}`, median(overBaseline) <= BASELINE_TARGET),
      }),
      "Requests/s": (median(all("requests")) / seconds).toFixed(0),
      "p99 ms": median(all("p99Ms")).toFixed(1),
      "Memory MiB": (median(all("residentBytes")) / MIB).toFixed(0),
      Failed: String(all("failures").reduce((sum, count) => sum + count)),
    };
  });
}
