import { existsSync, readFileSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { delimiter, dirname, resolve } from "node:path";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { User } from "@kubernetes/client-node/dist/config_types.js";
import { parse } from "yaml";
import { messageOf, UserError } from "../../../model/util/errors.ts";

const SERVICE_ACCOUNT_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/**
 * The API server's address and our credentials: from `kubeconfig`, else the pod's service account, else `KUBECONFIG`.
 */
export class Credentials {
  readonly server: URL;
  /** The kubeconfig names a proxy. Calls must then use the client library's agent, which knows how to go through it. */
  readonly proxied: boolean;
  /** The context's namespace, or the pod's own. */
  readonly namespace: string | undefined;
  readonly #load: () => KubeConfig;
  #config: KubeConfig | undefined;
  #pending: Promise<RequestOptions> | undefined;

  /** `context` replaces the kubeconfig's `current-context`. */
  constructor(kubeconfig: string | undefined, env: NodeJS.ProcessEnv = process.env, context?: string) {
    const inCluster = !kubeconfig && Boolean(env.KUBERNETES_SERVICE_HOST) && existsSync(SERVICE_ACCOUNT_TOKEN);
    const files = kubeconfig ? [kubeconfig] : (env.KUBECONFIG ?? "").split(delimiter).filter(Boolean);
    this.#load = inCluster ? loadInCluster : () => loadFiles(files, context);
    this.#config = this.#load();
    const cluster = this.#config.getCurrentCluster();
    const chosen = context ? `the context "${context}"` : "current-context";
    if (!cluster) throw new UserError(`${files.join(", ")}: ${chosen} names no cluster`);
    if (!/^https?:\/\//.test(cluster.server) || !URL.canParse(cluster.server)) {
      throw new UserError(`${files.join(", ")}: the server "${cluster.server}" is not a URL`);
    }
    this.server = new URL(cluster.server);
    this.proxied = Boolean(cluster.proxyUrl);
    this.namespace = this.#config.getContextObject(this.#config.currentContext)?.namespace?.trim() || undefined;
  }

  /** Callers share one attempt, so that a credential plugin runs once and not for every watch. */
  options(): Promise<RequestOptions> {
    this.#pending ??= this.#resolve().finally(() => {
      this.#pending = undefined;
    });
    return this.#pending;
  }

  /** Call after a 401. The next request then reads the token files and runs the credential plugins again. */
  forget(): void {
    this.#config = undefined;
  }

  async #resolve(): Promise<RequestOptions> {
    this.#config ??= this.#load();
    const headers: Record<string, string> = {};
    const options: RequestOptions = { headers };
    await this.#config.applyToHTTPSOptions(options);
    // Token files often end in a newline.
    if (headers.Authorization) headers.Authorization = headers.Authorization.trim();
    // `node:http2` has no `auth` option.
    else if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString("base64")}`;
    return options;
  }
}

function loadInCluster(): KubeConfig {
  const config = new KubeConfig();
  config.loadFromCluster();
  return config;
}

/** Merges as kubectl does: the first file to set something wins. */
function loadFiles(files: string[], context: string | undefined): KubeConfig {
  if (files.length === 0) {
    throw new UserError("no Kubernetes credentials: run in a pod, or give --kubeconfig FILE or set KUBECONFIG");
  }
  const parts = files.map(loadFile);
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: parts.flatMap((part) => part.clusters),
    users: parts.flatMap((part) => part.users),
    contexts: parts.flatMap((part) => part.contexts),
    currentContext: context || (parts.find((part) => part.currentContext)?.currentContext ?? ""),
  });
  if (context && !config.getContextObject(context))
    throw new UserError(`${files.join(", ")}: there is no context "${context}"`);
  return config;
}

function loadFile(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(resolve(file));
    const written: { name: string; user?: { tokenFile?: string } }[] = parse(readFileSync(file, "utf8")).users ?? [];
    config.users = config.users.map((user) => {
      const tokenFile = written.find(({ name }) => name === user.name)?.user?.tokenFile;
      return tokenFile ? withTokenFile(user, resolve(dirname(file), tokenFile)) : withExecInfo(user);
    });
  } catch (error) {
    // The rest of a parser's message quotes the file, which holds secrets.
    throw new UserError(`cannot read the kubeconfig ${file}: ${messageOf(error).split("\n")[0]}`);
  }
  return config;
}

/** The library ignores `tokenFile`, and would call anonymously. */
function withTokenFile(user: User, tokenFile: string): User {
  return { ...user, token: undefined, authProvider: { name: "tokenFile", config: { tokenFile } } };
}

/** Plugins learn from this variable which version to answer in, and the library does not set it. */
function withExecInfo(user: User): User {
  if (!user.exec) return user;
  const info = { apiVersion: user.exec.apiVersion, kind: "ExecCredential", spec: { interactive: false } };
  const env = [...(user.exec.env ?? []), { name: "KUBERNETES_EXEC_INFO", value: JSON.stringify(info) }];
  return { ...user, exec: { ...user.exec, env } };
}
