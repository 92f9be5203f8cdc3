import { join } from "node:path";

export const ROOT = join(import.meta.dir, "../../..");
export const CLUSTER_SH = join(ROOT, "test/cluster/cluster.sh");
export const GATEWAY_API_CRDS = process.env.TEST_GATEWAY_API_CRDS ?? join(ROOT, "../shared/data/gateway-api");
/** Runs Rouse from its source. */
export const ROUSE = [process.execPath, join(ROOT, "src/main.ts")];

/** Runs a command and returns its output. If it fails, the error holds what it said. */
export async function run(command, { input, env } = {}) {
  const child = Bun.spawn(command, {
    cwd: ROOT,
    env: { ...process.env, ...env },
    stdin: input === undefined ? "ignore" : Buffer.from(input),
    stderr: "pipe",
  });
  const [output, errors, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}: ${errors || output}`);
  return output;
}
