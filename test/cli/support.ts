import { join } from "node:path";

/** Runs `rouse ARGS` to its end. */
export async function cli(args, env = {}) {
  const main = join(import.meta.dir, "../../src/main.ts");
  const child = Bun.spawn([process.execPath, main, ...args], { env: { ...process.env, ...env }, stderr: "pipe" });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  return { stdout, stderr, code };
}
