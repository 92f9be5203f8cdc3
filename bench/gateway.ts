import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { request } from "../test/support/request.ts";
import { toYaml } from "../test/support/workload.ts";
import { freePort, pinned, Server } from "./process.ts";

export interface Manifest {
  metadata: { name: string };
}

/** The runtime compiles and collects garbage on other threads, so a gateway starts sooner with more than one core. */
export type Cores = "one" | "all";

/** A temporary folder with one manifest file for each Service. */
export class Manifests implements Disposable {
  readonly path = mkdtempSync(join(tmpdir(), "rouse-bench-"));

  constructor(services: Manifest[]) {
    this.write(...services);
  }

  write(...services: Manifest[]): void {
    for (const service of services) {
      writeFileSync(join(this.path, ".next"), toYaml(service));
      renameSync(join(this.path, ".next"), join(this.path, `${service.metadata.name}.yaml`));
    }
  }

  [Symbol.dispose](): void {
    rmSync(this.path, { recursive: true, force: true });
  }
}

/** Runs the executable on loopback. Its settings are the defaults, apart from the flags that say what to serve. */
export class Gateway extends Server {
  readonly port: number;
  readonly adminPort: number;

  private constructor(command: string[], port: number, adminPort: number, env?: Record<string, string>) {
    super([...command, "--listen", `127.0.0.1:${port}`, "--admin", `127.0.0.1:${adminPort}`], env);
    this.port = port;
    this.adminPort = adminPort;
  }

  static async start(
    executable: string,
    flags: string[],
    env?: Record<string, string>,
    cores: Cores = "one",
  ): Promise<Gateway> {
    const command = [executable, "serve", ...flags];
    const placed = cores === "one" ? pinned("proxy", command) : command;
    const gateway = new Gateway(placed, await freePort(), await freePort(), env);
    await gateway.until("the gateway to be ready", async () => (await gateway.admin("/readyz")).ok);
    return gateway;
  }

  /** The body of the host's answer, which must be a 200. */
  async get(host: string, path = "/"): Promise<string> {
    const { status, text } = await request(`127.0.0.1:${this.port}`, host, path);
    if (status !== 200) throw new Error(`${host} answered ${status}: ${text}`);
    return text;
  }

  admin(path: string): Promise<Response> {
    return fetch(`http://127.0.0.1:${this.adminPort}${path}`);
  }

  async json<T>(path: string): Promise<T> {
    return (await this.admin(path)).json() as Promise<T>;
  }

  /** Reads the metrics once. The result adds up the series whose name, without `rouse_`, and labels match a pattern. */
  async metrics(): Promise<(series: string) => number> {
    const text = await (await this.admin("/metrics")).text();
    return (series) =>
      [...text.matchAll(new RegExp(`^rouse_(?:${series})(?:{.*})? (.*)`, "gm"))].reduce(
        (total, [, value]) => total + Number(value),
        0,
      );
  }

  async untilReady(service: string, namespace = "default"): Promise<void> {
    const path = `/v1/services/${namespace}/${service}`;
    const { ready, message } = await this.until(`${service} to be Ready`, async () => {
      const status = await this.json<{ ready?: string; message?: string }>(path);
      return (status.ready === "True" || status.ready === "False") && status;
    });
    if (ready === "False") throw new Error(`${service} failed: ${message}`);
  }
}
