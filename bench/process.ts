import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { type Subprocess, sleep, spawn, which } from "bun";

const TICKS_PER_SECOND = 100;
const PATIENCE_MS = 600_000;
const CORES = availableParallelism();

/** Debian keeps servers in sbin, which is not on a user's path. */
export function locate(program: string): string | undefined {
  return which(program, { PATH: `${process.env.PATH}:/usr/sbin` }) ?? undefined;
}

/** The proxy under test has the last core to itself; the load and the workload share the others. */
export function coresOf(role: "proxy" | "others"): string {
  const cores = allowedCores();
  return (role === "proxy" || CORES < 2 ? cores.slice(-1) : cores.slice(0, -1)).join(",");
}

export function pinned(role: "proxy" | "others", command: string[]): string[] {
  return locate("taskset") === undefined ? command : ["taskset", "-c", coresOf(role), ...command];
}

function allowedCores(): number[] {
  const list = /^Cpus_allowed_list:\s*(.*)/m.exec(readFileSync("/proc/self/status", "utf8"))?.[1] ?? "0";
  return list.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

/** What /proc says of a running process. */
export class Process {
  constructor(readonly pid: number) {}

  /** User and system time of all its threads. */
  cpuSeconds(): number {
    const fields = readFileSync(`/proc/${this.pid}/stat`, "utf8").replace(/.*\) /s, "").split(" ");
    return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
  }

  async cpuSecondsOf(work: () => Promise<unknown>): Promise<number> {
    const before = this.cpuSeconds();
    await work();
    return this.cpuSeconds() - before;
  }

  residentBytes(): number {
    return this.#statusBytes("VmRSS");
  }

  peakResidentBytes(): number {
    return this.#statusBytes("VmHWM");
  }

  descriptors(): number {
    return readdirSync(`/proc/${this.pid}/fd`).length;
  }

  #statusBytes(field: string): number {
    const status = readFileSync(`/proc/${this.pid}/status`, "utf8");
    return Number(new RegExp(`^${field}:\\s*(\\d+)`, "m").exec(status)?.[1]) * 1024;
  }
}

/** A server that this benchmark started, and stops. */
export class Server extends Process implements AsyncDisposable {
  output = "";
  readonly #child: Subprocess<"ignore", "pipe", "pipe">;

  constructor(command: string[], env?: Record<string, string>) {
    const child = spawn(command, { env: { ...process.env, ...env }, stdin: "ignore", stdout: "pipe", stderr: "pipe" });
    super(child.pid);
    this.#child = child;
    for (const stream of [this.#child.stdout, this.#child.stderr]) void this.#gather(stream);
    process.once("exit", this.#kill);
  }

  /** Polls `check` until its result is truthy. Gives up if the server exits. */
  async until<T>(what: string, check: () => Promise<T | undefined | false>, pauseMs = 50): Promise<T> {
    for (const endMs = performance.now() + PATIENCE_MS; performance.now() < endMs && this.#child.exitCode === null; ) {
      const result = await check().catch(() => undefined);
      if (result) return result;
      await sleep(pauseMs);
    }
    throw new Error(`gave up waiting for ${what}. The server said:\n${this.output}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    process.off("exit", this.#kill);
    this.#kill();
    await this.#child.exited;
  }

  readonly #kill = (): void => this.#child.kill("SIGKILL");

  async #gather(stream: ReadableStream<Uint8Array>): Promise<void> {
    for await (const bytes of stream) this.output = (this.output + Buffer.from(bytes)).slice(-4000);
  }
}

/** Runs a program to its end, and returns what it printed. */
export async function run(command: string[], env?: Record<string, string>): Promise<string> {
  const child = spawn(command, { env: { ...process.env, ...env }, stdin: "ignore", stdout: "pipe", stderr: "pipe" });
  const stop = (): void => child.kill();
  process.once("exit", stop);
  const [output, errors, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  process.off("exit", stop);
  if (code !== 0) throw new Error(`${command.join(" ")} failed:\n${output}${errors}`);
  return output;
}

/** A new folder, which is removed when this process exits. */
export function temporaryFolder(prefix: string): string {
  const folder = mkdtempSync(join(tmpdir(), prefix));
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function freePort(): Promise<number> {
  return new Promise((resolve) => {
    const server = createServer().listen(0, "127.0.0.1", () => {
      const { port } = server.address() as { port: number };
      server.close(() => resolve(port));
    });
  });
}

export function accepts(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => {
      socket.destroy();
      resolve(true);
    }).on("error", () => resolve(false));
  });
}
