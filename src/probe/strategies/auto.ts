import { greetInHttp1, greetInHttp2, type Reply } from "../greeting.ts";
import { judgeReply } from "../judge-reply.ts";
import type { ProbeResult, ProbeTarget } from "../strategy.ts";

/**
 * How long to wait for an HTTP/1.1 answer from a server that has just answered in HTTP/2. It is short, because a server
 * that ignores HTTP/1.1 keeps us waiting for all of it.
 */
const SECOND_CHANCE_MS = 2_000;
/** The same wait if earlier instances spoke only h2c. It is shorter still, because it delays every wake-up. */
const RECHECK_MS = 100;

/**
 * Passes on an answer in either protocol. HTTP/1.1 goes first, because some HTTP/1 servers run their handler on the
 * HTTP/2 preface. Each of the two greetings gets the whole timeout.
 */
export async function probeAuto(target: ProbeTarget): Promise<ProbeResult> {
  return judgeReply(target, await detect(target), "http1", "h2c");
}

async function detect(target: ProbeTarget): Promise<Reply> {
  if (target.expected === "h2c") {
    const reply = await greetInHttp2(target);
    if (reply.ok && reply.protocol === "h2c") return preferHttp1(target, reply, RECHECK_MS);
  }
  const first = await greetInHttp1(target);
  if (!isUnanswered(first)) return first;
  const second = await greetInHttp2(target);
  // The server may have finished starting between the two greetings, and speak HTTP/1.1 as well.
  return second.ok && second.protocol === "h2c" ? preferHttp1(target, second, SECOND_CHANCE_MS) : second;
}

async function preferHttp1(target: ProbeTarget, inHttp2: Reply, limitMs: number): Promise<Reply> {
  const inHttp1 = await greetInHttp1({ ...target, timeoutMs: Math.min(target.timeoutMs, limitMs) });
  return isUnanswered(inHttp1) ? inHttp2 : inHttp1;
}

/** Whether the server accepted the connection but gave no answer in either protocol. */
function isUnanswered(reply: Reply): boolean {
  return reply.ok ? reply.protocol === "unknown" : reply.connected;
}
