import { initialScale } from "./initial-scale.ts";
import { probes } from "./probes.ts";
import { protocolDetection } from "./protocol-detection.ts";
import { recovery } from "./recovery.ts";
import { rollback } from "./rollback.ts";
import { standby } from "./standby.ts";

/** The suites that can share a gateway, the longest first. Crash loops start too many instances for that. */
export function truthfulStatus(stage) {
  for (const suite of [recovery, standby, initialScale, rollback, probes, protocolDetection]) suite(stage);
}
