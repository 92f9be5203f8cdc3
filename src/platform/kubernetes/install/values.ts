import { DEFAULT_SHUTDOWN_TIMEOUT_MS } from "../../../model/defaults.ts";
import type { ApiObject, Labels } from "../../../model/object.ts";

export interface InstallOptions {
  image: string;
  /** Where the gateway runs. */
  namespace: string;
  replicas: number;
  /** What each pod requests. */
  memoryMib: number;
  domain: string;
  /** The namespaces that it serves; none means all. */
  namespaces: string[];
  knative: boolean;
  gatewayApi: boolean;
  allowHostAccess: boolean;
  /** Sets both the gateway's `--shutdown-timeout` and the pod's grace period. */
  shutdownTimeoutSeconds: number;
  /** More flags for `rouse serve`. */
  serveArgs: string[];
}

export const INSTALL_DEFAULTS: Omit<InstallOptions, "image"> = {
  namespace: "rouse-system",
  replicas: 2,
  memoryMib: 128,
  domain: "localhost",
  namespaces: [],
  knative: true,
  gatewayApi: false,
  allowHostAccess: false,
  shutdownTimeoutSeconds: DEFAULT_SHUTDOWN_TIMEOUT_MS / 1_000,
  serveArgs: [],
};

export type ListOption = "namespaces" | "serveArgs";
/** A list counts as on when it has items. */
export type Switch = "knative" | "gatewayApi" | "allowHostAccess" | ListOption;

/**
 * The options as the objects see them. They never branch or loop on an option themselves, so the same code gives the
 * objects for known options, or the Helm chart's templates for any.
 */
export interface Values extends Pick<InstallOptions, "image" | "namespace" | "replicas" | "memoryMib" | "domain"> {
  when<T>(option: Switch, items: T[]): T[];
  unless<T>(option: Switch, items: T[]): T[];
  each<T>(option: ListOption, make: (item: string) => T[]): T[];
  /** With commas between the items. */
  joined(option: ListOption): string;
  shutdownSecondsPlus(seconds: number): number;
}

export function valuesOf(options: InstallOptions): Values {
  const isOn = (option: Switch): boolean => {
    const value = options[option];
    return Array.isArray(value) ? value.length > 0 : value;
  };
  return {
    ...options,
    when: (option, items) => (isOn(option) ? items : []),
    unless: (option, items) => (isOn(option) ? [] : items),
    each: (option, make) => options[option].flatMap((item) => make(item)),
    joined: (option) => options[option].join(","),
    shutdownSecondsPlus: (seconds) => options.shutdownTimeoutSeconds + seconds,
  };
}

export type InstallObject = ApiObject & Record<string, unknown>;

/** On everything that is installed, so that one selector finds it all again. */
export const APP_LABELS: Labels = { "app.kubernetes.io/name": "rouse" };

export function object(
  apiVersion: string,
  kind: string,
  metadata: ApiObject["metadata"],
  body: object = {},
): InstallObject {
  return { apiVersion, kind, metadata: { ...metadata, labels: { ...APP_LABELS, ...metadata.labels } }, ...body };
}
