import type { Protocol } from "../model/workload/revision.ts";
import { failure } from "./attempt.ts";
import { type Answer, greetInHttp1, type Reply } from "./greeting.ts";
import { attemptInHttp2 } from "./http2-attempt.ts";
import type { ProbeFailure, ProbeResult, ProbeTarget } from "./strategy.ts";

/** What a proxy answers when it cannot reach its upstream. */
const GATEWAY_ERRORS = [502, 503, 504];
/** These proxies answer `OPTIONS *` with a 4xx of their own, so only a request with a path reaches their upstream. */
const PROXIES = /nginx|openresty|envoy/i;
/** A short timeout: a server that has sent its SETTINGS is running, and one that only knows gRPC may never answer. */
const HTTP2_REQUEST_MS = 1_000;

/** Passes if the reply to a greeting is in one of the `accepted` protocols. */
export async function judgeReply(target: ProbeTarget, reply: Reply, ...accepted: Protocol[]): Promise<ProbeResult> {
  if (!reply.ok) return { ...failure(reply.detail), local: reply.local };
  const { protocol } = reply;
  if (protocol === "unknown") return failure("the answer is neither HTTP/1 nor HTTP/2");
  if (!accepted.includes(protocol))
    return failure(protocol === "h2c" ? "it speaks HTTP/2, not HTTP/1" : "it speaks HTTP/1, not HTTP/2");
  return target.pastProxy ? askPastProxy(target, protocol, reply) : { ok: true, protocol };
}

/**
 * Checks for a proxy that answers alone. A mesh's sidecar, or nginx in the pod, listens long before the program does.
 */
async function askPastProxy(target: ProbeTarget, protocol: Protocol, greeted: Answer): Promise<ProbeResult> {
  let path = "*";
  let last = protocol === "h2c" ? await askInHttp2({ ...target, timeoutMs: HTTP2_REQUEST_MS }, path) : greeted;
  if (last.ok && mayBeFromProxy(last, target)) {
    path = "/";
    const askedAtMs = target.clock.nowMs();
    last = await (protocol === "h2c" ? askInHttp2 : greetInHttp1)(target, path);
    // A long silence means that the proxy has connected to a program that has opened its port but is still loading.
    if (!last.ok && target.clock.nowMs() - askedAtMs >= target.timeoutMs / 2)
      return { ok: true, protocol, unavailable: "the program behind its proxy has not answered OPTIONS /" };
  }
  if (!last.ok) return last.local ? last : { ok: true, protocol };
  if (!GATEWAY_ERRORS.includes(last.status ?? 0)) return { ok: true, protocol };
  const unavailable = `it answers OPTIONS ${path} with ${last.status}, as a proxy does until its program listens`;
  return { ok: true, protocol, unavailable };
}

/**
 * Whether a proxy may have answered `OPTIONS *` without trying its upstream. Proxies written in Go do so with a 200.
 */
function mayBeFromProxy({ status = 0, server = "" }: Answer, { hasSidecar = false }: ProbeTarget): boolean {
  return status < 500 && (hasSidecar || (status >= 400 && PROXIES.test(server)));
}

function askInHttp2(target: ProbeTarget, path: string): Promise<Answer | ProbeFailure> {
  return attemptInHttp2<Answer>(target, { ":method": "OPTIONS", ":path": path }, (stream, settle, guarded) => {
    stream.on(
      "response",
      guarded((headers: { ":status"?: number; server?: string }) =>
        settle({ ok: true, protocol: "h2c", status: headers[":status"], server: headers.server }),
      ),
    );
    stream.on("close", () => settle(failure("the stream was closed without an answer")));
    stream.end();
  });
}
