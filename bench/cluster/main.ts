// Runs one row inside the cluster's network, and prints its lines as JSON. The cluster is thrown away afterwards, so a
// row removes only what would disturb later rows.
import type { Line } from "../report.ts";
import type { Settings } from "../stage.ts";
import { boost } from "./boost.ts";
import { coldStart } from "./cold-start.ts";
import { crowd } from "./crowd.ts";
import { leaderChange } from "./leader-change.ts";
import { podToPod } from "./pod-to-pod.ts";
import { rewrite } from "./rewrite.ts";
import { footprint, relist, sleepers } from "./size.ts";
import { standby } from "./standby.ts";

const ROWS: Record<string, (settings: Settings) => Promise<Line[]>> = {
  footprint,
  "cold-start": coldStart,
  standby,
  boost,
  crowd,
  relist,
  rewrite,
  "pod-to-pod": podToPod,
  "cluster-sleepers": sleepers,
  "leader-change": leaderChange,
};

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
const [name = "", settings = ""] = process.argv.slice(2);
console.log(JSON.stringify(await ROWS[name]?.(JSON.parse(settings))));
process.exit(0);
