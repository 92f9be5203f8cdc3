import { join } from "node:path";
import { MAIN } from "../support/standalone.ts";
import { tempFolder } from "../support/temp-folder.ts";

/** Starts `rouse ARGS`. It has no credentials but those that the test gives it. */
export function startCli(args, env = {}) {
  const noCluster = { KUBECONFIG: join(import.meta.dir, "absent"), KUBERNETES_SERVICE_HOST: "" };
  return Bun.spawn([process.execPath, MAIN, ...args], {
    env: { ...process.env, ...noCluster, ...env },
    stderr: "pipe",
  });
}

/** Runs `rouse ARGS` to its end. */
export async function cli(args, env = {}) {
  using state = tempFolder();
  const child = startCli(args, { XDG_STATE_HOME: state.path, ...env });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  return { stdout, stderr, code };
}
