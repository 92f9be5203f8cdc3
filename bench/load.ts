import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Protocols, usesTls } from "./peers.ts";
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
  /** Each TLS connection resumes an earlier session. */
  resumes?: boolean;
  /** For wrk in another network namespace: the command that it runs under, and the proxy's address from there. */
  from?: { command: string[]; host: string };
}

export interface Outcome {
  requests: number;
  failures: number;
  p99Ms: number;
}

const GENERATORS = { wrk, ab, h2load };
const MS_PER_UNIT: Record<string, number> = { us: 0.001, ms: 1, s: 1000 };

/** Without this, each proxy would settle on a key exchange and a cipher of its own, and their costs differ. */
const TLS_CLIENT_ENV = { OPENSSL_CONF: join(import.meta.dir, "openssl.cnf") };

/** Reads a time as wrk and h2load print it, such as `1.25s`. */
export function millisecondsOf(time = ""): number {
  return Number.parseFloat(time) * (MS_PER_UNIT[time.replace(/^[\d.]+/, "")] ?? Number.NaN);
}

/** wrk always resumes a TLS session, and ab never does. */
export function generatorOf({ client, resumes }: Load): keyof typeof GENERATORS {
  if (client === "http1-tls") return resumes ? "wrk" : "ab";
  return client === "http1" ? "wrk" : "h2load";
}

export function drive(load: Load, port: number, seconds: number, folder: string): Promise<Outcome> {
  return GENERATORS[generatorOf(load)](load, port, seconds, folder);
}

export function headerFlags(headers: string[]): string[] {
  return headers.flatMap((header) => ["-H", header]);
}

async function wrk(load: Load, port: number, seconds: number): Promise<Outcome> {
  const flags = ["-t1", `-c${load.connections}`, `-d${seconds}`, "--latency", "--timeout=30"];
  const headers = headerFlags([`Host: ${HOST}`, ...load.headers]);
  // Clients name a host in their TLS handshake, and wrk takes that from the URL.
  const origin = usesTls(load.client) ? "https://localhost" : `http://${load.from?.host ?? "127.0.0.1"}`;
  const command = pinned("others", ["wrk", ...flags, ...headers, `${origin}:${port}${load.paths[0]}`]);
  const report = await run([...(load.from?.command ?? []), ...command], TLS_CLIENT_ENV);
  const failures =
    report
      .match(/^\s*(?:Socket errors|Non-2xx or 3xx responses):.*/gm)
      ?.join()
      .match(/\b\d+\b/g) ?? [];
  return {
    requests: Number(/(\d+) requests in/.exec(report)?.[1]),
    failures: failures.reduce((sum, count) => sum + Number(count), 0),
    p99Ms: millisecondsOf(/99%\s+(\S+)/.exec(report)?.[1]),
  };
}

async function ab(load: Load, port: number, seconds: number): Promise<Outcome> {
  const flags = [
    "-q",
    "-r",
    `-c${load.connections}`,
    `-t${seconds}`,
    ...headerFlags([`Host: ${HOST}`, ...load.headers]),
  ];
  const report = await run(
    pinned("others", ["ab", ...flags, `https://127.0.0.1:${port}${load.paths[0]}`]),
    TLS_CLIENT_ENV,
  );
  const figure = (label: string): number => Number(new RegExp(`${label}\\s+(\\d+)`).exec(report)?.[1] ?? 0);
  return {
    requests: figure("Complete requests:"),
    failures: figure("Failed requests:") + figure("Non-2xx responses:"),
    p99Ms: figure("99%"),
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
