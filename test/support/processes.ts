import { spawnSync } from "node:child_process";

/** A zombie has ended, though it waits for an init process that may be slow to notice. */
export function isAlive(pid) {
  const state = spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout.trim();
  return state !== "" && !state.startsWith("Z");
}
