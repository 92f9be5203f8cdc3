import { greetInHttp1 } from "../greeting.ts";
import { judgeReply } from "../judge-reply.ts";
import type { ProbeResult, ProbeTarget } from "../strategy.ts";

/** Passes on any status in answer to `OPTIONS *`. */
export async function probeHttp1(target: ProbeTarget): Promise<ProbeResult> {
  return judgeReply(target, await greetInHttp1(target), "http1");
}
