import type { z } from "zod";
import { controllerNameOf, DEFAULT_CLASS } from "../../../manifest/names.ts";
import { DEFAULT_SHUTDOWN_TIMEOUT_MS } from "../../../model/defaults.ts";
import type { ApiObject } from "../../../model/object.ts";
import { isMapping } from "../../../model/util/mapping.ts";
import { APP_LABELS, DEFAULT_NAMESPACE } from "../names.ts";
import type { VALUES_SCHEMA } from "./schema.ts";

export type ChartValues = z.infer<typeof VALUES_SCHEMA>;

export interface InstallOptions extends ChartValues {
  /** Where the gateway runs. With Helm it is `namespaceOverride`, or else the release's namespace. */
  namespace: string;
}

/** These are apart from the schema, so that a command that needs only a default does not load Zod. */
export const DEFAULT_VALUES: ChartValues = {
  enabled: true,
  global: {},
  namespaceOverride: "",
  image: "",
  imagePullSecrets: [],
  replicas: 2,
  domain: "localhost",
  namespaces: [],
  knative: true,
  crds: true,
  gatewayApi: false,
  servicePerGateway: false,
  allowHostAccess: false,
  ingressNginx: false,
  ingressNginxStatus: false,
  ingressClass: { name: DEFAULT_CLASS, controller: "", default: false },
  service: {
    type: "LoadBalancer",
    annotations: {},
    externalTrafficPolicy: "",
    loadBalancerClass: "",
    loadBalancerSourceRanges: [],
    nodePorts: { http: null, https: null },
  },
  trustedProxies: [],
  proxyProtocol: false,
  healthPath: "",
  clientIdleTimeoutSeconds: null,
  shutdownDelaySeconds: null,
  shutdownTimeoutSeconds: DEFAULT_SHUTDOWN_TIMEOUT_MS / 1_000,
  defaultCertificate: { secretName: "" },
  adminToken: { secretName: "", key: "token" },
  serviceMonitor: { enabled: false, labels: {}, interval: "" },
  networkPolicy: {
    enabled: false,
    adminFrom: [
      {
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "monitoring" } },
        podSelector: { matchLabels: { "app.kubernetes.io/name": "prometheus" } },
      },
    ],
  },
  memoryMib: 128,
  resources: {},
  nodeSelector: {},
  tolerations: [],
  affinity: {},
  priorityClassName: "",
  podAnnotations: {},
  podLabels: {},
  podSecurityContext: {},
  extraEnv: [],
  extraVolumes: [],
  extraVolumeMounts: [],
  uninstallHook: "auto",
  serveArgs: [],
};

export const INSTALL_DEFAULTS: InstallOptions = { namespace: DEFAULT_NAMESPACE, ...DEFAULT_VALUES };

type PathsIn<T> = T extends unknown[]
  ? never
  : T extends object
    ? string extends keyof T
      ? never
      : { [Key in keyof T & string]-?: Key | `${Key}.${PathsIn<T[Key]>}` }[keyof T & string]
    : never;

/** A value's name, such as `service.type`. */
export type ValuePath = PathsIn<ChartValues>;
export type ListOption =
  "namespaces" | "serveArgs" | "trustedProxies" | "extraEnv" | "extraVolumes" | "extraVolumeMounts";
/** A value is on unless it is false, null or empty. With `is`, it is on when it has that text. */
export type Switch = ValuePath | { value: ValuePath; is: string } | { anyOf: Switch[] };

/**
 * The options, as the code that builds the install objects reads them. That code branches and loops only through these
 * methods, so it can produce both plain objects for given options and the Helm chart's templates.
 */
export interface Values extends Pick<InstallOptions, "image" | "namespace" | "replicas" | "memoryMib" | "domain"> {
  /** The controller of the installation's classes. */
  controllerName: string;
  when<T>(option: Switch, items: T[]): T[];
  unless<T>(option: Switch, items: T[]): T[];
  /** A cluster-wide object that installations share. Helm would refuse it if another installation's release owns it. */
  unlessOwnedElsewhere(shared: InstallObject): InstallObject[];
  /** An item can only be the whole value of a field or of a list's entry. A scalar becomes text. */
  each<T>(option: ListOption, make: (item: string) => T[]): T[];
  /** The list's items, joined with commas. */
  joined(option: ListOption): string;
  /** A name or a number, for use in a longer text. It must hold no quote or backslash. */
  text(path: ValuePath): string;
  /** A value of any shape, as the whole value of a field. */
  whole(path: ValuePath): unknown;
  /** Fields to spread into a mapping if the option is on. In a list's entry they cannot come first. */
  fieldsWhen(option: Switch, fields: object): object;
  /** `base`, with a mapping laid over it at every depth, and `fixed` over both. */
  over<T extends object>(base: T, path: ValuePath, fixed?: object): T;
  /** The shutdown's delay and timeout, and this many seconds more. */
  shutdownSecondsPlus(seconds: number): number;
}

/** Fields to spread into a mapping, each of which has the given value, and is left out while that is off. */
export function optionalFields(values: Values, paths: Record<string, ValuePath>): object {
  const fields = Object.entries(paths).map(([field, path]) => values.fieldsWhen(path, { [field]: values.whole(path) }));
  return Object.assign({}, ...fields);
}

export function valueAt(values: object, path: string): unknown {
  const child = (parent: unknown, key: string): unknown =>
    isMapping(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
  return path.split(".").reduce(child, values);
}

/** Merges as Helm does: mappings key by key, while anything else is replaced. */
export function overlay<T>(base: T, top: unknown): T {
  if (!isMapping(base) || !isMapping(top)) return top as T;
  const merged = Object.entries(top).map(([key, value]) => [key, overlay(base[key], value)]);
  return { ...base, ...Object.fromEntries(merged) };
}

export function valuesOf(options: InstallOptions): Values {
  const at = (path: ValuePath): unknown => valueAt(options, path);
  const isOn = (option: Switch): boolean => {
    if (typeof option !== "string") return "is" in option ? at(option.value) === option.is : option.anyOf.some(isOn);
    const value = at(option) ?? false;
    return typeof value === "object" ? Object.keys(value).length > 0 : value !== false && value !== "";
  };
  return {
    ...options,
    controllerName: options.ingressClass.controller || controllerNameOf(options.ingressClass.name),
    when: (option, items) => (isOn(option) ? items : []),
    unlessOwnedElsewhere: (shared) => [shared],
    unless: (option, items) => (isOn(option) ? [] : items),
    each: (option, make) => options[option].flatMap((item) => make((isMapping(item) ? item : String(item)) as string)),
    joined: (option) => options[option].join(","),
    text: (path) => String(at(path)),
    whole: at,
    fieldsWhen: (option, fields) => (isOn(option) ? fields : {}),
    over: (base, path, fixed = {}) => overlay(overlay(base, at(path)), fixed),
    shutdownSecondsPlus: (seconds) => (options.shutdownDelaySeconds ?? 0) + options.shutdownTimeoutSeconds + seconds,
  };
}

export type InstallObject = ApiObject & Record<string, unknown>;

export function object(
  apiVersion: string,
  kind: string,
  metadata: ApiObject["metadata"],
  body: object = {},
): InstallObject {
  return { apiVersion, kind, metadata: { ...metadata, labels: { ...APP_LABELS, ...metadata.labels } }, ...body };
}
