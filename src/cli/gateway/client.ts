// The admin API's client, for the commands that query a running gateway.

import { type Command, Option } from "commander";
import { messageOf, UserError } from "../../model/util/errors.ts";
import { addOptions } from "../options/environment.ts";
import { outputOption, tokenProblem } from "../options/parsers.ts";
import { print } from "../text/output.ts";
import type { AdminApi } from "./admin-api.ts";
import { addChoiceOptions, choiceOf, chooseGateway } from "./choose.ts";

export interface ClientOptions {
  /** The gateway that the flags chose. It is set just before the command's action. */
  api: AdminApi;
  adminToken?: string;
  output: "text" | "json";
}

export type Query = Record<string, string | string[] | undefined>;

export function addClientOptions(command: Command): Command {
  return addOptions(addChoiceOptions(command), [new Option("--admin-token <token>", "the gateway's bearer token")])
    .addOption(outputOption("how to print the answer"))
    .hook("preAction", async () => void command.setOptionValue("api", await chooseGateway(choiceOf(command))))
    .hook("postAction", () => command.opts<ClientOptions>().api.close());
}

/** Reads one resource of the admin API. Every failure is a `UserError`. */
export async function ask<T>(
  { api, adminToken }: Omit<ClientOptions, "output">,
  path: string,
  query: Query = {},
): Promise<T> {
  const search = new URLSearchParams();
  for (const [name, values = []] of Object.entries(query))
    for (const value of [values].flat()) search.append(name, value);

  // A token that is read from a Secret may end in a newline.
  const token = adminToken?.trim();
  const problem = token && tokenProblem(token);
  if (problem) throw new UserError(problem);
  const response = await api.request(`${path}?${search}`, {
    headers: token ? { authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(api.timeoutMs),
  });

  if (response.status === 401) {
    throw new UserError(
      `the admin token is ${adminToken ? "wrong" : "missing"}; set ROUSE_ADMIN_TOKEN or --admin-token`,
    );
  }
  const body = (await response.json().catch((error) => {
    if (!(error instanceof SyntaxError))
      throw new UserError(`the answer of ${api.name} broke off: ${messageOf(error)}`);
  })) as (T & { error?: string }) | undefined;
  if (response.ok && body) return body;
  throw new UserError(body?.error ?? notAdminApi(api));
}

export async function list<T>(options: ClientOptions, resource: string, query: Query = {}): Promise<T[]> {
  const { items } = await ask<{ items?: T[] }>(options, `/v1/${resource}`, query);
  if (!Array.isArray(items)) throw new UserError(notAdminApi(options.api));
  return items;
}

/** Prints `answer` in the format asked for. */
export function show({ output }: ClientOptions, answer: object, asText: () => string[]): void {
  print(output === "json" ? JSON.stringify(answer, null, 2).split("\n") : asText());
}

export function notAdminApi({ name }: AdminApi): string {
  return `${name} is not Rouse's admin API; --admin takes the admin address, not the one that serves traffic`;
}
