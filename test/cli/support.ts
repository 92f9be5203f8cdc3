import { join } from "node:path";
import { manifestFolder } from "../support/standalone.ts";

/** Runs `rouse ARGS` to its end. */
export async function cli(args, env = {}) {
  const main = join(import.meta.dir, "../../src/main.ts");
  using state = manifestFolder();
  const variables = { ...process.env, XDG_STATE_HOME: state.path, ...env };
  const child = Bun.spawn([process.execPath, main, ...args], { env: variables, stderr: "pipe" });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  return { stdout, stderr, code };
}
