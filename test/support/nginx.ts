import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "bun";
import { eventually } from "./eventually.ts";
import { tempFolder } from "./temp-folder.ts";
import { unusedPort } from "./unused-port.ts";

export const NGINX = Bun.which("nginx", { PATH: `${process.env.PATH}:/usr/sbin` });

/**
 * Runs the installed nginx until it is disposed. `configure({ port, folder })` returns the body of its `http` block,
 * which must listen on `127.0.0.1:${port}`, and may put files in `folder`.
 */
export async function runNginx(configure) {
  const { path: folder, write, [Symbol.dispose]: remove } = tempFolder();
  const port = unusedPort();
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${folder};`);
  write(
    "nginx.conf",
    `daemon off; master_process off; pid ${folder}/pid; events {}
    http { access_log off; ${temporary.join(" ")} ${configure({ port, folder })} }`,
  );
  const child = spawn(NGINX, ["-e", join(folder, "log"), "-c", join(folder, "nginx.conf")], { stdio: "ignore" });
  const exited = once(child, "exit");
  const hasExited = () => child.exitCode !== null;
  await eventually(async () => {
    if (!hasExited()) (await connect({ hostname: "127.0.0.1", port, socket: { data() {} } })).end();
  });
  if (hasExited()) throw new Error(`nginx did not start: ${readFileSync(join(folder, "log"), "utf8")}`);
  return {
    port,
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await exited;
      remove();
    },
  };
}
