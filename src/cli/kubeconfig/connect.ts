import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { UserError } from "../../model/errors.ts";
import type { Logger } from "../../model/logger.ts";
import { ApiClient } from "../../platform/kubernetes/api/client.ts";
import { Credentials } from "../../platform/kubernetes/api/credentials.ts";
import { systemClock } from "../../system-clock.ts";

export interface ConnectOptions {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
}

/** The command reports what goes wrong in its own words. */
const QUIET: Logger = { debug() {}, info() {}, warn() {}, error() {} };

export function connect(options: ConnectOptions): { api: ApiClient; server: string; namespace: string } {
  const credentials = findCredentials(options);
  return {
    api: new ApiClient(credentials, systemClock, QUIET),
    server: credentials.server.origin,
    namespace: options.namespace ?? credentials.namespace ?? "default",
  };
}

/** In kubectl's order. Unlike the gateway, a pipeline that runs in a pod means its kubeconfig if it has one. */
function findCredentials({ kubeconfig, context }: ConnectOptions): Credentials {
  if (kubeconfig) return new Credentials(kubeconfig, {}, context);
  const listed = (process.env.KUBECONFIG || join(homedir(), ".kube", "config")).split(delimiter).filter(Boolean);
  const found = listed.filter((file) => existsSync(file));
  if (found.length > 0) return new Credentials(undefined, { KUBECONFIG: found.join(delimiter) }, context);
  const { KUBERNETES_SERVICE_HOST } = process.env;
  if (KUBERNETES_SERVICE_HOST && !context) return new Credentials(undefined, { KUBERNETES_SERVICE_HOST });
  throw new UserError(`there is no kubeconfig at ${listed.join(" or ")}; give --kubeconfig FILE or set KUBECONFIG`);
}
