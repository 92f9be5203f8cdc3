import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, statSync } from "node:fs";
import { constants } from "node:os";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { type Clock, sleep } from "../../model/clock.ts";
import { OUTPUT_PAUSE_MS, OutputTail, readLines } from "./output.ts";
import { openOutputPipes, type Pipe } from "./pipes.ts";

export interface Command {
  argv: string[];
  env: Record<string, string>;
  cwd: string;
}

export interface Exit {
  /** The exit code, or 128 plus the signal's number if a signal ended the process. */
  code: number;
  /** The process's last output, or why it could not start. */
  output: string;
}

/** A command and everything that it starts. Like a container, it ends with its first process. */
export interface ProcessGroup {
  /**
   * `shortage` means that the gateway is out of descriptors, memory or processes, which is not this command's fault.
   */
  readonly start: "started" | "refused" | "shortage";
  /** Resolves once the whole group is gone. Never rejects. */
  readonly ended: Promise<Exit>;
  /** SIGSTOP. Throws if the group has only just been started. */
  pause(): void;
  resume(): void;
  /** SIGTERM, and SIGKILL after `graceMs`. A paused group is continued, so that it can act on the signal. */
  terminate(graceMs: number): void;
  kill(): void;
}

/**
 * A shell script that starts a watchdog in the process group and then runs the command in its own place. The watchdog
 * reads a pipe from the gateway, and kills the group when that closes, however the gateway has ended. While the
 * watchdog lives, the group's ID cannot be reused. It is forked twice so that it is not the command's child: otherwise
 * a command that waits for all of its children would never end. The script writes the watchdog's ID to the same pipe.
 */
const WITH_WATCHDOG = `(trap '' TERM INT HUP; (read _ <&3; kill -s KILL 0) & echo $! >&3) >/dev/null 2>&1; exec "$@" 3<&-`;

/** How long to wait for the last output. A process that has left the group could hold the pipe open forever. */
const LAST_OUTPUT_MS = 250;
/**
 * While much output is still arriving, the wait is repeated up to this often, because the last lines explain a crash.
 */
const LAST_OUTPUT_WAITS = 20;

/** The exit codes that a shell gives for these two failures. */
const CANNOT_RUN = 126;
const NOT_FOUND = 127;

const SHORTAGES = ["EMFILE", "ENFILE", "ENOMEM", "EAGAIN"];

export async function startProcessGroup(
  command: Command,
  clock: Clock,
  onLine?: (line: string) => void,
): Promise<ProcessGroup> {
  let pipes: Pipe[] = [];
  try {
    const refusal = whyItCannotStart(command);
    if (refusal) return neverStarted("refused", refusal);
    pipes = await openOutputPipes();
    const [out, err] = pipes;
    const child = spawn("/bin/sh", ["-c", WITH_WATCHDOG, "rouse", ...throughShell(command)], {
      cwd: command.cwd,
      env: command.env,
      detached: true,
      stdio: ["ignore", out?.writeFd ?? "pipe", err?.writeFd ?? "pipe", "pipe"],
    });
    // Some failures, such as a lack of descriptors, come as an event, and leave a child that has no streams.
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    return follow(child, [out?.reader ?? child.stdout, err?.reader ?? child.stderr], clock, onLine);
  } catch (error) {
    for (const { reader } of pipes) reader.destroy();
    const shortage = SHORTAGES.includes((error as NodeJS.ErrnoException).code ?? "");
    return neverStarted(shortage ? "shortage" : "refused", cannotRun(error as Error));
  } finally {
    for (const { writeFd } of pipes) closeSync(writeFd);
  }
}

function follow(
  child: ChildProcess,
  outputs: (Readable | null)[],
  clock: Clock,
  onLine?: (line: string) => void,
): ProcessGroup {
  const tail = new OutputTail();
  const killed = Promise.withResolvers<void>();
  let state: "running" | "terminating" | "killed" = "running";
  let exited = false;
  let flooding = false;
  let paused = false;
  let watchdogPid: number | undefined;
  const outputEnded = Promise.all(outputs.map((stream) => stream && readLines(stream, takeLine, pauseOutput)));

  function takeLine(line: string): void {
    tail.add(line);
    onLine?.(line);
  }

  /** Once the process has exited, the rest of its output is read with only a turn of the event loop in between. */
  function pauseOutput(): Promise<void> {
    flooding = true;
    return sleep(clock, exited ? 0 : OUTPUT_PAUSE_MS);
  }

  function signal(name: NodeJS.Signals, target = child.pid && -child.pid): void {
    try {
      if (target && state !== "killed") process.kill(target, name);
    } catch {
      // The group is already gone.
    }
  }

  function pause(): void {
    if (!watchdogPid) throw new Error("its process has only just started");
    paused = true;
    signal("SIGSTOP");
    // The watchdog must stay awake, or a gateway that is killed would leave the group stopped for good.
    signal("SIGCONT", watchdogPid);
  }

  function resume(): void {
    if (paused) signal("SIGCONT");
    paused = false;
  }

  function kill(): void {
    signal("SIGKILL");
    state = "killed";
    killed.resolve();
  }

  function terminate(graceMs: number): void {
    if (state !== "running") return;
    state = "terminating";
    resume();
    signal("SIGTERM");
    void killed.promise.then(clock.after(graceMs, kill));
  }

  async function cleanUp(code: number): Promise<Exit> {
    exited = true;
    // A wrapper script dies of SIGTERM at once, while the server that it started may still be finishing requests.
    if (state === "terminating") await Promise.race([outputEnded, killed.promise]);
    kill();
    let waits = 0;
    do {
      flooding = false;
      await Promise.race([outputEnded, sleep(clock, LAST_OUTPUT_MS)]);
    } while (flooding && ++waits < LAST_OUTPUT_WAITS);
    for (const stream of [...outputs, child.stdio[3]]) stream?.destroy();
    return { code, output: tail.toString() };
  }

  child.stdio[3]?.on("error", kill).once("data", (line: Buffer) => {
    watchdogPid = Number(line.toString());
  });
  const ended = new Promise<Exit>((settle) => {
    child.once("error", (error) => settle(cannotRun(error)));
    child.once("exit", (code, name) => settle(cleanUp(code ?? 128 + (name ? constants.signals[name] : 0))));
  });
  return { start: "started", ended, pause, resume, terminate, kill };
}

function whyItCannotStart({ argv: [program = ""], env, cwd }: Command): Exit | undefined {
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    return { code: CANNOT_RUN, output: `the working directory ${cwd} does not exist` };
  }
  if (Bun.which(program, { PATH: env.PATH, cwd })) return undefined;
  if (!program.includes("/")) return { code: NOT_FOUND, output: `command "${program}" was not found in PATH` };
  const path = resolve(cwd, program);
  return statSync(path, { throwIfNoEntry: false })
    ? { code: CANNOT_RUN, output: `command ${path} is not an executable file` }
    : { code: NOT_FOUND, output: `command ${path} was not found` };
}

/** Some shells drop variables with names such as `log.level`, so `env` sets those again. */
function throughShell({ argv, env }: Command): string[] {
  const dropped = Object.entries(env).filter(([name]) => !/^[A-Za-z_]\w*$/.test(name));
  return dropped.length === 0 ? argv : ["/usr/bin/env", "--", ...dropped.map((pair) => pair.join("=")), ...argv];
}

function cannotRun(error: Error): Exit {
  return { code: CANNOT_RUN, output: `the command could not be started: ${error.message}` };
}

function neverStarted(start: ProcessGroup["start"], exit: Exit): ProcessGroup {
  return { start, ended: Promise.resolve(exit), pause() {}, resume() {}, terminate() {}, kill() {} };
}
