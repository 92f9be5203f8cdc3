import { greetInHttp2 } from "../greeting.ts";
import { judgeReply } from "../judge-reply.ts";
import type { ProbeResult, ProbeTarget } from "../strategy.ts";

/** Passes on a SETTINGS frame in answer to the HTTP/2 preface. */
export async function probeHttp2(target: ProbeTarget): Promise<ProbeResult> {
  return judgeReply(target, await greetInHttp2(target), "h2c");
}
