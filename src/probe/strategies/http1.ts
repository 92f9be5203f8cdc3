import { greetInHttp1, verdict } from "../greeting.ts";
import type { ProbeResult, ProbeTarget } from "../strategy.ts";

/** Passes on any status in answer to `OPTIONS *`. */
export async function probeHttp1(target: ProbeTarget): Promise<ProbeResult> {
  return verdict(await greetInHttp1(target), "http1");
}
