import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { SILENT_LOGGER } from "../../model/logger.ts";
import { UserError } from "../../model/util/errors.ts";
import { ApiClient, type ApiError } from "../../platform/kubernetes/api/client.ts";
import { Credentials } from "../../platform/kubernetes/api/credentials.ts";
import { systemClock } from "../../system-clock.ts";

export interface ConnectOptions {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
}

export function connect(options: ConnectOptions): { api: ApiClient; server: string; namespace: string } {
  const credentials = findCredentials(options);
  return {
    // The command reports what goes wrong in its own words.
    api: new ApiClient(credentials, systemClock, SILENT_LOGGER),
    server: credentials.server.origin,
    namespace: options.namespace ?? credentials.namespace ?? "default",
  };
}

export function explainApiError({ status, message }: ApiError, server: string): string {
  if (status === 0) return `cannot reach the Kubernetes API at ${server}: ${message}`;
  return status === 401 ? `the Kubernetes API at ${server} did not accept your credentials; log in again` : message;
}

/** In kubectl's order. Unlike in the gateway, a kubeconfig wins over the service account of the pod that this runs in. */
function findCredentials({ kubeconfig, context }: ConnectOptions): Credentials {
  if (kubeconfig) return new Credentials(kubeconfig, {}, context);
  const listed = (process.env.KUBECONFIG || join(homedir(), ".kube", "config")).split(delimiter).filter(Boolean);
  const found = listed.filter((file) => existsSync(file));
  if (found.length > 0) return new Credentials(undefined, { KUBECONFIG: found.join(delimiter) }, context);
  const { KUBERNETES_SERVICE_HOST } = process.env;
  if (KUBERNETES_SERVICE_HOST && !context) return new Credentials(undefined, { KUBERNETES_SERVICE_HOST });
  throw new UserError(`there is no kubeconfig at ${listed.join(" or ")}; give --kubeconfig FILE or set KUBECONFIG`);
}
