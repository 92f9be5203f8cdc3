import { greetInHttp2 } from "../greeting.ts";
import type { ProbeResult, ProbeTarget } from "../strategy.ts";
import { verdict } from "../verdict.ts";

/** Passes on a SETTINGS frame in answer to the HTTP/2 preface. */
export async function probeHttp2(target: ProbeTarget): Promise<ProbeResult> {
  return verdict(target, await greetInHttp2(target), "h2c");
}
