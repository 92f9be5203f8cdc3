// The admin API's client, for the commands that query a running gateway.
import { type Command, Option } from "commander";
import type { Address } from "../model/address.ts";
import { formatAddress } from "../model/address.ts";
import { UserError } from "../model/errors.ts";
import { printable } from "../model/printable.ts";
import { reachable } from "../serve/address.ts";
import { parseAddress } from "./address.ts";
import { addOptions } from "./serve-options.ts";

const DEFAULT_ADMIN = "127.0.0.1:9090";
const TIMEOUT_MS = 10_000;

export interface ClientOptions {
  admin: Address;
  adminToken?: string;
  output: "text" | "json";
}

export type Query = Record<string, string | string[] | undefined>;

export function addClientOptions(command: Command): Command {
  return addOptions(command, [
    new Option("--admin <host:port>", "the gateway's admin address")
      .argParser(parseAddress)
      .default(parseAddress(DEFAULT_ADMIN), DEFAULT_ADMIN),
    new Option("--admin-token <token>", "the gateway's bearer token"),
  ]).addOption(
    new Option("-o, --output <format>", "how to print the answer").choices(["text", "json"]).default("text"),
  );
}

/** Reads one resource of the admin API. Every failure is a `UserError`. */
export async function ask<T>({ admin, adminToken }: ClientOptions, path: string, query: Query = {}): Promise<T> {
  // Inside the gateway's pod, ROUSE_ADMIN is the address that `serve` listens on, which may be a wildcard.
  const address = formatAddress(reachable(admin));
  const search = new URLSearchParams();
  for (const [name, values = []] of Object.entries(query))
    for (const value of [values].flat()) search.append(name, value);

  const response = await fetch(`http://${address}${path}?${search}`, {
    headers: adminToken ? { authorization: `Bearer ${adminToken}` } : {},
    redirect: "manual",
    proxy: false,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error: Error) => {
    const what = error.name === "TimeoutError" ? `no answer in ${TIMEOUT_MS / 1000} s from` : "cannot reach";
    throw new UserError(`${what} the admin API at ${address}; is the gateway running, and is --admin right?`);
  });

  if (response.status === 401) {
    throw new UserError(
      `the admin token is ${adminToken ? "wrong" : "missing"}; set ROUSE_ADMIN_TOKEN or --admin-token`,
    );
  }
  const body = (await response.json().catch(() => undefined)) as (T & { error?: string }) | undefined;
  if (response.ok && body) return body;
  throw new UserError(body?.error ?? notAdminApi(address));
}

export async function list<T>(options: ClientOptions, resource: string, query: Query = {}): Promise<T[]> {
  const { items } = await ask<{ items?: T[] }>(options, `/v1/${resource}`, query);
  if (!Array.isArray(items)) throw new UserError(notAdminApi(formatAddress(options.admin)));
  return items;
}

/** Prints `answer` in the format asked for. Control characters from workloads and manifests are escaped here. */
export function show({ output }: ClientOptions, answer: object, asText: () => string[]): void {
  const lines = output === "json" ? JSON.stringify(answer, null, 2).split("\n") : asText();
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(""));
}

export function notAdminApi(address: string): string {
  return `${address} is not Rouse's admin API; --admin takes the admin address, not the one that serves traffic`;
}
