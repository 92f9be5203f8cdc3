import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Protocols } from "./peers.ts";
import { pinned, run } from "./process.ts";
import { h2loadTarget } from "./stage.ts";
import { HOST } from "./workload.ts";

export interface Load extends Protocols {
  connections: number;
  /** How many streams run at once on each HTTP/2 connection. */
  streams?: number;
  paths: string[];
  headers: string[];
  body?: Buffer;
  /** The client sends every field as a literal, as if no value ever came twice. */
  literalFields?: boolean;
}

export interface Outcome {
  requests: number;
  failures: number;
  p99Ms: number;
}

const MS_PER_UNIT: Record<string, number> = { us: 0.001, ms: 1, s: 1000 };

export function drive(load: Load, port: number, seconds: number, folder: string): Promise<Outcome> {
  return load.client === "http1" ? wrk(load, port, seconds) : h2load(load, port, seconds, folder);
}

function headerFlags(headers: string[]): string[] {
  return headers.flatMap((header) => ["-H", header]);
}

async function wrk(load: Load, port: number, seconds: number): Promise<Outcome> {
  const flags = ["-t1", `-c${load.connections}`, `-d${seconds}`, "--latency", "--timeout=30"];
  const headers = headerFlags([`Host: ${HOST}`, ...load.headers]);
  const report = await run(pinned("others", ["wrk", ...flags, ...headers, `http://127.0.0.1:${port}${load.paths[0]}`]));
  const [, p99, unit = ""] = /99%\s+([\d.]+)(\w+)/.exec(report) ?? [];
  const failures =
    report
      .match(/^\s*(?:Socket errors|Non-2xx or 3xx responses):.*/gm)
      ?.join()
      .match(/\b\d+\b/g) ?? [];
  return {
    requests: Number(/(\d+) requests in/.exec(report)?.[1]),
    failures: failures.reduce((sum, count) => sum + Number(count), 0),
    p99Ms: Number(p99) * (MS_PER_UNIT[unit] ?? Number.NaN),
  };
}

async function h2load(load: Load, port: number, seconds: number, folder: string): Promise<Outcome> {
  const [log, body] = [join(folder, "h2load.log"), join(folder, "body")];
  const flags = [`-c${load.connections}`, `-m${load.streams ?? 1}`, `-D${seconds}`, `--log-file=${log}`];
  if (load.literalFields) flags.push("--encoder-header-table-size=0");
  if (load.body) {
    writeFileSync(body, load.body);
    flags.push(`--data=${body}`);
  }
  const target = [...h2loadTarget(port, load.client), ...load.paths];
  const report = await run(pinned("others", ["h2load", ...flags, ...headerFlags(load.headers), ...target]));
  // Each line holds a request's start, status and microseconds.
  const durations = Float64Array.from(readFileSync(log, "latin1").match(/\d+$/gm) ?? [], Number).sort();
  rmSync(log);
  return {
    requests: Number(/(\d+) succeeded/.exec(report)?.[1]),
    failures: Number(/(\d+) failed/.exec(report)?.[1]),
    p99Ms: (durations[Math.floor(durations.length * 0.99)] ?? Number.NaN) / 1000,
  };
}
