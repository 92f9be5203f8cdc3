// Starts a process with no descriptor free, then with one, and so on. Prints how each attempt ended.
import { closeSync, openSync } from "node:fs";
import { startProcessGroup } from "../../../src/platform/local/process-group.ts";
import { systemClock } from "../../../src/system-clock.ts";

const run = async () => (await startProcessGroup({ argv: ["/bin/echo", "ran"], env: {}, cwd: "/" }, systemClock)).ended;
const exits = [];
const hoard = [];
await run();
try {
  for (;;) hoard.push(openSync("/dev/null", "r"));
} catch {}
for (let free = 0; free < 20; free++) {
  exits.push(await run());
  closeSync(hoard.pop());
}
console.log(JSON.stringify(exits));
