import { greetInHttp1, greetInHttp2, verdict } from "../greeting.ts";
import type { ProbeResult, ProbeTarget } from "../strategy.ts";

/**
 * Passes on an answer in either protocol. HTTP/1.1 goes first, because some HTTP/1 servers run their handler on the
 * HTTP/2 preface. Each of the two connections gets the whole timeout.
 */
export async function probeAuto(target: ProbeTarget): Promise<ProbeResult> {
  const first = await greetInHttp1(target);
  const worthAskingAgain = first.ok ? first.protocol === "unknown" : first.connected;
  return verdict(worthAskingAgain ? await greetInHttp2(target) : first, "http1", "h2c");
}
