import { greetInHttp1 } from "../greeting.ts";
import type { ProbeResult, ProbeTarget } from "../strategy.ts";
import { verdict } from "../verdict.ts";

/** Passes on any status in answer to `OPTIONS *`. */
export async function probeHttp1(target: ProbeTarget): Promise<ProbeResult> {
  return verdict(target, await greetInHttp1(target), "http1");
}
