import { randomInt } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { eventually } from "../../support/eventually.ts";
import { tempFolder } from "../../support/temp-folder.ts";
import { onCleanUp } from "./clean-up.ts";

export const HAPROXY = Bun.which("haproxy", { PATH: `${process.env.PATH}:/usr/sbin` });

/**
 * HAProxy as a cloud's TCP load balancer: it sends to pods' ports 8080 and 8443, retries nothing, and gives a pod up
 * only once its health check has failed for `noticeSeconds`. `register` adds an old pod and then a new one, each
 * with another version of the header. While neither is healthy it still sends to the old one, as AWS's would.
 */
export async function startHaproxy({ healthPath, noticeSeconds }) {
  const host = `127.${randomInt(1, 255)}.${randomInt(256)}.${randomInt(1, 255)}`;
  const folder = tempFolder();
  const check = `check port 8080 check-send-proxy inter 500ms fall ${noticeSeconds * 2} rise 1`;
  const servers = [0, 1].map(
    (index) => `server s${index} ${host} disabled ${index % 2 ? "send-proxy" : "send-proxy-v2"} ${check}`,
  );
  const config = `
global
  stats socket ${folder.path}/admin level admin
listen rouse
  mode tcp
  bind ${host}:8080,${host}:8443
  balance roundrobin
  retries 0
  timeout connect 60s
  timeout client 120s
  timeout server 120s
  timeout check 60s
  option httpchk GET ${healthPath}
  ${servers.join("\n  ")}
  server unchecked ${host} backup send-proxy-v2
`;
  folder.write("haproxy.cfg", config);
  const child = Bun.spawn([HAPROXY, "-db", "-f", `${folder.path}/haproxy.cfg`], { stderr: "pipe" });
  onCleanUp(async () => {
    child.kill("SIGKILL");
    await child.exited;
    folder[Symbol.dispose]();
  });
  async function command(line) {
    const socket = connect(`${folder.path}/admin`);
    await once(socket, "connect");
    socket.write(`${line}\n`);
    return text(socket);
  }
  await eventually(() => child.exitCode !== null || command("show info"));
  if (child.exitCode !== null) throw new Error(`haproxy did not start: ${await child.stderr.text()}`);

  const registered = [];
  return {
    host,
    async register(address) {
      if (registered.includes(address)) return;
      if (registered.length === 0) await command(`set server rouse/unchecked addr ${address}`);
      const server = `rouse/s${registered.push(address) - 1}`;
      await command(`set server ${server} addr ${address}; set server ${server} state ready`);
    },
    /** The status of each pod, in the order of registration. */
    async health() {
      const [names, ...rows] = (await command("show stat -1 4 -1")).split("\n").map((line) => line.split(","));
      return rows.slice(0, registered.length).map((row) => row[names.indexOf("status")]);
    },
  };
}
