import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { eventually } from "./eventually.ts";
import { request } from "./request.ts";
import { tempFolder } from "./temp-folder.ts";
import { toYaml } from "./workload.ts";

export const MAIN = join(import.meta.dir, "../../src/main.ts");
export const ANY_PORTS = ["--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"];

/** Starts `rouse ARGS`. `lines` gathers all that it prints, and `logs` those lines that are JSON. */
export function rouse(args, { env = {}, cwd, descriptors } = {}) {
  const limited = descriptors ? ["sh", "-c", `ulimit -n ${descriptors}; exec "$@"`, "sh"] : [];
  const [command, ...rest] = [...limited, process.execPath, MAIN, ...args];
  const state = tempFolder();
  const child = spawn(command, rest, { cwd, env: { ...process.env, XDG_STATE_HOME: state.path, ...env } });
  child.once("exit", state[Symbol.dispose]);
  const [lines, logs] = [[], []];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on("line", (line) => {
      lines.push(line);
      if (line.startsWith("{")) logs.push(JSON.parse(line));
    });
  }
  const exited = once(child, "close").then(([code, signal]) => code ?? signal);
  return { child, lines, logs, exited };
}

/** A real `rouse serve` on free ports, watching a folder that starts with these Services, one file for each name. */
export async function serve(services = [], { flags = [], env, descriptors } = {}) {
  const folder = tempFolder();
  const apply = (...versions) => folder.write(`${versions[0].metadata.name}.yaml`, toYaml(...versions));
  for (const versions of Map.groupBy(services, ({ metadata }) => metadata.name).values()) apply(...versions);
  const gateway = rouse(["serve", "-f", folder.path, ...ANY_PORTS, ...flags], { env, descriptors });

  const addressOf = (name) =>
    gateway.logs.find(({ msg, listener }) => msg === "listening" && listener === name)?.address;
  const dispose = async () => {
    gateway.child.kill("SIGKILL");
    await gateway.exited;
    if (process.env.SHOW_GATEWAY_OUTPUT) console.log(gateway.lines.join("\n"));
    folder[Symbol.dispose]();
  };
  await eventually(() => {
    if (!addressOf("admin") && gateway.child.exitCode === null) throw new Error("not listening yet");
  }).catch(() => {});
  if (!addressOf("admin")) {
    await dispose();
    throw new Error(`rouse serve did not start:\n${gateway.lines.join("\n")}`);
  }

  const hostOf = (name) => `${name}.default.localhost`;
  const admin = async (path) => (await request(addressOf("admin"), addressOf("admin"), path)).json;
  return {
    ...gateway,
    folder,
    apply,
    addressOf,
    address: addressOf("http"),
    hostOf,
    request: (name, path, options) => request(addressOf("http"), hostOf(name), path, options),
    admin,
    service: (name) => admin(`/v1/services/default/${name}`),
    revision: (name) => admin(`/v1/revisions/default/${name}`),
    [Symbol.asyncDispose]: dispose,
  };
}
