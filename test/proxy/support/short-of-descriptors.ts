// Runs a proxy in front of the port in argv. Each line on stdin uses up all free descriptors, or gives them back.
import { closeSync, openSync } from "node:fs";
import { Rig } from "./rig.ts";

const rig = await Rig.start();
rig.wake(Number(process.argv[2]));
const hoard = [];
console.log(JSON.stringify({ port: rig.port }));
for await (const _ of console) {
  if (hoard.length > 0) for (const descriptor of hoard.splice(0)) closeSync(descriptor);
  else {
    try {
      for (;;) hoard.push(openSync("/dev/null", "r"));
    } catch {}
  }
  console.log(JSON.stringify({ heard: rig.heard, warnings: rig.warnings }));
}
