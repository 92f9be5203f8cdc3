import { greetInHttp1, greetInHttp2, type Reply, verdict } from "../greeting.ts";
import type { ProbeResult, ProbeTarget } from "../strategy.ts";

/** Short, because the server has just answered, and one that ignores HTTP/1.1 keeps us waiting for all of it. */
const SECOND_CHANCE_MS = 2_000;

/**
 * Passes on an answer in either protocol. HTTP/1.1 goes first, because some HTTP/1 servers run their handler on the
 * HTTP/2 preface. Each of the two greetings gets the whole timeout.
 */
export async function probeAuto(target: ProbeTarget): Promise<ProbeResult> {
  return verdict(await detect(target), "http1", "h2c");
}

async function detect(target: ProbeTarget): Promise<Reply> {
  const first = await greetInHttp1(target);
  if (!isUnanswered(first)) return first;
  const second = await greetInHttp2(target);
  if (!second.ok || second.protocol !== "h2c") return second;
  // It may have finished starting between the two greetings, and speak HTTP/1.1 as well.
  const again = await greetInHttp1({ ...target, timeoutMs: Math.min(target.timeoutMs, SECOND_CHANCE_MS) });
  return isUnanswered(again) ? second : again;
}

/** The server took the connection, but said nothing in either protocol. */
function isUnanswered(reply: Reply): boolean {
  return reply.ok ? reply.protocol === "unknown" : reply.connected;
}
