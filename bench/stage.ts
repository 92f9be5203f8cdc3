import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PEERS, type Protocols, usesTls } from "./peers.ts";
import { accepts, freePort, locate, pinned, run, Server } from "./process.ts";
import { authCommand, guardedWorkload, HOST, openSleeper, sleeper, withScaledAuth, workload } from "./workload.ts";

export interface Settings {
  executable: string;
  /** The other proxies to measure: those that are both installed and asked for. */
  peers: string[];
  /** The executable of another build of Rouse, which runs as one more peer. */
  baseline?: string;
  rounds: number;
  seconds: number;
  /** The length of the soak. */
  minutes: number;
  /** How many sleeping Services to measure with, in rising order. */
  sleepers: number[];
}

export interface Contender {
  name: string;
  server: Server;
  port: number;
}

interface Revision {
  queued: number;
  instances: { address: string }[];
}

/**
 * Rouse with its default settings and the other proxies, all in front of one workload. A baseline build of Rouse starts
 * its own copy of that workload.
 */
export class Stage implements AsyncDisposable {
  readonly folder = mkdtempSync(join(tmpdir(), "rouse-bench-"));
  /** Rouse is the first. */
  readonly contenders: Contender[] = [];
  #adminPort = 0;
  #auth: { server: Server; port: number } | undefined;

  static async start(settings: Settings, protocols: Protocols): Promise<Stage> {
    const stage = new Stage();
    try {
      await stage.#makeCertificate();
      if (protocols.policy === "auth") await stage.#startAuth();
      stage.#adminPort = await stage.#startRouse("rouse", settings.executable, protocols);
      const workloadPort = await stage.#instancePort("bench");
      const authPort = protocols.policy === "auth-scaled" ? await stage.#instancePort("auth") : stage.#auth?.port;
      if (settings.baseline) await stage.#startRouse("baseline", settings.baseline, protocols);
      for (const name of settings.peers) {
        const port = await freePort();
        const flags = PEERS[name]?.({ ...protocols, folder: stage.folder, port, workloadPort, authPort }) ?? [];
        await stage.#start(name, [locate(name) as string, ...flags], port);
      }
      // Traefik listens before it has read its routes.
      for (const { name, server, port } of stage.contenders) {
        await server.until(`${name} to serve`, () => serves(port, protocols.client));
      }
      return stage;
    } catch (error) {
      await stage[Symbol.asyncDispose]();
      throw error;
    }
  }

  async revision(name: string): Promise<Revision> {
    return (await admin(this.#adminPort, `revisions/default/${name}-00001`)) as Revision;
  }

  /** Lets the sleeper's instance start, so that the requests that Rouse holds for it are answered. */
  openSleeper(): void {
    openSleeper(join(this.folder, "rouse"));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const { server } of this.contenders) await server[Symbol.asyncDispose]();
    await this.#auth?.server[Symbol.asyncDispose]();
    rmSync(this.folder, { recursive: true, force: true });
  }

  async #startAuth(): Promise<void> {
    const port = await freePort();
    this.#auth = { server: new Server(authCommand(this.folder), { PORT: String(port) }), port };
    await this.#auth.server.until("the auth service to listen", () => accepts(port));
  }

  #services(folder: string, { upstream, policy }: Protocols): object[] {
    if (policy === "auth-scaled") return withScaledAuth(folder);
    return [this.#auth ? guardedWorkload(folder, `127.0.0.1:${this.#auth.port}`) : workload(folder, upstream)];
  }

  #instancePort(name: string): Promise<number> {
    const port = async (): Promise<number> =>
      Number((await this.revision(name)).instances[0]?.address.split(":").at(-1));
    return (this.contenders[0] as Contender).server.until(`an instance of ${name}`, port);
  }

  /** As with a public certificate, the file also holds the issuer's. Otherwise TLS libraries would search for it. */
  async #makeCertificate(): Promise<void> {
    const request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30".split(" ");
    const path = (name: string): string => join(this.folder, name);
    const files = (name: string): string[] => ["-keyout", path(`${name}.key`), "-out", path(`${name}.crt`)];
    await run([...request, ...files("ca"), "-subj", "/CN=issuer"]);
    const names = ["-subj", `/CN=${HOST}`, "-addext", `subjectAltName=DNS:${HOST}`];
    await run([...request, ...files("tls"), ...names, "-CA", path("ca.crt"), "-CAkey", path("ca.key")]);
    appendFileSync(path("tls.crt"), readFileSync(path("ca.crt")));
  }

  /** Starts a build of Rouse, and returns its admin port once its workload is ready. */
  async #startRouse(name: string, executable: string, protocols: Protocols): Promise<number> {
    const { folder } = this;
    const { client } = protocols;
    const ownFolder = join(folder, name);
    mkdirSync(ownFolder);
    const manifest = join(ownFolder, "services.yaml");
    const served = this.#services(ownFolder, protocols);
    writeFileSync(manifest, [...served, sleeper(ownFolder)].map((item) => JSON.stringify(item)).join("\n---\n"));
    const port = await freePort();
    const adminPort = await freePort();
    const tls = ["--listen", "127.0.0.1:0", "--tls-cert", `${folder}/tls.crt`, "--tls-key", `${folder}/tls.key`];
    const listen = [...(usesTls(client) ? [...tls, "--listen-tls"] : ["--listen"]), `127.0.0.1:${port}`];
    const command = [executable, "serve", "-f", manifest, "--admin", `127.0.0.1:${adminPort}`, ...listen];
    const server = await this.#start(name, command, port);
    const isReady = async (): Promise<boolean> =>
      ((await admin(adminPort, "services/default/bench")) as { ready: string }).ready === "True";
    await server.until("the workload", isReady);
    return adminPort;
  }

  async #start(name: string, command: string[], port: number): Promise<Server> {
    const server = new Server(pinned("proxy", command));
    this.contenders.push({ name, server, port });
    await server.until(`${name} to listen`, () => accepts(port));
    return server;
  }
}

async function admin(port: number, path: string): Promise<unknown> {
  return (await fetch(`http://127.0.0.1:${port}/v1/${path}`)).json();
}

/** The arguments with which h2load reaches a contender. */
export function h2loadTarget(port: number, client: Protocols["client"], host = HOST): string[] {
  const base = `--base-uri=${usesTls(client) ? "https" : "http"}://${host}:${port}`;
  return [base, `--connect-to=127.0.0.1:${port}`, ...(client.startsWith("http1") ? ["--h1"] : [])];
}

async function serves(port: number, client: Protocols["client"]): Promise<boolean> {
  return (await run(["h2load", "-n1", "-N2", ...h2loadTarget(port, client), "/"])).includes(" 1 2xx");
}
