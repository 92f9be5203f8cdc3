import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect, listen } from "bun";
import { eventually } from "../../support/eventually.ts";

export const NGINX = Bun.which("nginx", { PATH: `${process.env.PATH}:/usr/sbin` });

/** nginx with h2c on `port`. It serves 2 MiB at `/download`, and answers anything else with its connection's number. */
export async function startNginx(directives = "") {
  const folder = mkdtempSync(join(tmpdir(), "rouse-nginx-"));
  const placeholder = listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const { port } = placeholder;
  placeholder.stop(true);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${folder};`);
  writeFileSync(join(folder, "download"), Buffer.alloc(2 * 1024 * 1024));
  writeFileSync(
    join(folder, "nginx.conf"),
    `daemon off; master_process off; pid ${folder}/pid; events {}
    http {
      access_log off; ${temporary.join(" ")} ${directives}
      server {
        listen 127.0.0.1:${port} http2;
        location = /download { root ${folder}; }
        location / { return 200 $connection; }
      }
    }`,
  );
  const child = spawn(NGINX, ["-e", join(folder, "log"), "-c", join(folder, "nginx.conf")], { stdio: "ignore" });
  await eventually(async () => (await connect({ hostname: "127.0.0.1", port, socket: { data() {} } })).end());
  return {
    port,
    async [Symbol.asyncDispose]() {
      child.kill("SIGKILL");
      await once(child, "exit");
      rmSync(folder, { recursive: true });
    },
  };
}
