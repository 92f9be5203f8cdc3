import { posix } from "node:path";
import type { Container, Probe } from "../model/workload/pod.ts";
import { PROBE_ACTIONS, PROBE_FIELDS, servingIndex } from "./defaults.ts";
import { type Draft, type Field, quote } from "./findings.ts";
import { isImageReference } from "./image.ts";
import type { KnativeRevisionSpec } from "./knative.ts";

export const HOST_NAMESPACES = ["hostNetwork", "hostPID", "hostIPC"] as const;
export const INJECTED_VARIABLES = ["K_SERVICE", "K_CONFIGURATION", "K_REVISION"];

const RESERVED_MOUNTS = ["/", "/dev", "/dev/log"];
const DOWNWARD_API = ["fieldRef", "resourceFieldRef"];
const CLUSTER_ONLY_FIELDS = [
  "volumes",
  "securityContext",
  "serviceAccountName",
  "nodeSelector",
  "affinity",
  "tolerations",
];

/** What a container must have in order to run. */
export type Runs = "image" | "command" | "either";

type Spec = Draft<KnativeRevisionSpec>;
type Entry = [container: Draft<Container>, field: Field];
type Named = { name?: string };

/** The rules of a revision's spec that involve more than one field. */
export function checkPod(spec: Spec, field: Field, runs: Runs): void {
  const all = containersOf(spec, field);
  const serving = spec.containers?.[servingIndex(spec.containers)];
  checkUnique(all, "container");
  checkPorts(spec, field);
  checkVolumes(spec, field, all);
  for (const [container, at] of all) {
    checkProgram(container, at, runs);
    checkShellHabits(container, at);
    checkVariables(container, at, container === serving);
    for (const name of PROBE_FIELDS) {
      const probe = container[name];
      if (probe) checkProbe(probe, at.at(name), container === serving ? container : undefined);
      if (name !== "readinessProbe" && (probe?.successThreshold ?? 1) > 1) {
        at.at(name, "successThreshold").error("must be 1 for this kind of probe; remove it");
      }
    }
    if (container.restartPolicy !== undefined && spec.containers?.includes(container)) {
      at.at("restartPolicy").error("is only for an init container; remove it");
    }
  }
  if (runs === "command") checkProcessLimits(spec, field, all);
}

export function checkHostAccess(spec: Spec, field: Field): void {
  const uses = [
    ...HOST_NAMESPACES.filter((name) => spec[name] === true).map((name) => field.at(name)),
    ...volumesOf(spec, field).flatMap(([volume, at]) => ("hostPath" in volume ? [at.at("hostPath")] : [])),
    ...containersOf(spec, field)
      .filter(([{ securityContext }]) => (securityContext as { privileged?: boolean } | undefined)?.privileged)
      .map(([, at]) => at.at("securityContext", "privileged")),
  ];
  for (const use of uses) use.error("gives access to the node; remove it, or run Rouse with --allow-host-access");
}

function containersOf(spec: Spec, field: Field): Entry[] {
  return [...field.at("containers").items(spec.containers), ...field.at("initContainers").items(spec.initContainers)];
}

function volumesOf(spec: Spec, field: Field): [Named, Field][] {
  return field.at("volumes").items(spec.volumes as Named[] | undefined);
}

function checkUnique(entries: [Named, Field][], what: string): void {
  const seen = new Set<string>();
  for (const [{ name }, at] of entries) {
    if (name && seen.has(name)) at.at("name").error(`another ${what} is named ${quote(name)}; rename one`);
    if (name) seen.add(name);
  }
}

function checkPorts(spec: Spec, field: Field): void {
  const containers = field.at("containers").items(spec.containers);
  const declaring = containers.filter(([{ ports }]) => ports?.length);
  if (containers.length > 1 && declaring.length === 0) {
    field.at("containers").error("with several containers, add ports to the one that takes requests");
  }
  for (const [, at] of declaring.slice(1)) {
    at.at("ports").error("only the one container that takes requests may declare a port; remove it");
  }
}

function checkProgram({ image, command }: Draft<Container>, field: Field, runs: Runs): void {
  if (runs === "command") {
    if (!command?.[0]) field.at("command").error("is missing; standalone, Rouse runs a command and not an image");
  } else if (!image) {
    if (runs === "image") field.at("image").error("is missing; add it");
    else if (!command?.[0]) field.at("image").error("is missing; add an image, or a command to run standalone");
  } else if (image.startsWith("ko://")) {
    field.at("image").warn("is a reference for ko; deploy it with ko apply, which replaces it with an image");
  } else if (!isImageReference(image)) {
    field.at("image").error(`${quote(image)} is not an image; write [REGISTRY/]NAME[:TAG] with the name in lower case`);
  }
}

/** Warns of shell syntax in a command. No shell reads it, so spaces and `$PORT` reach the program as written. */
function checkShellHabits({ command, args }: Draft<Container>, field: Field): void {
  const program = command?.[0];
  if (!program) return;
  if (/^[^\s/]+\s+\S/.test(program)) {
    field.at("command", 0).warn(`${quote(program)} is taken as one program's name; make each word an item of the list`);
  }
  for (const [word, at] of [...field.at("command").items(command), ...field.at("args").items(args)]) {
    // A word with spaces is most likely a script for a shell.
    if (!/\s/.test(word) && /\$(PORT\b|\{PORT\})/.test(word)) {
      at.warn(`${quote(word)} is passed as written, since no shell reads it; write $(PORT)`);
    }
  }
}

function checkVariables(container: Draft<Container>, field: Field, serving: boolean): void {
  for (const [{ name = "", value, valueFrom }, at] of field.at("env").items(container.env)) {
    if (INJECTED_VARIABLES.includes(name)) at.at("name").error(`${name} is set by Rouse; remove it`);
    if (name === "PORT" && serving) at.at("name").error("PORT is set by Rouse; choose it with ports[0].containerPort");
    if (value && valueFrom) at.at("valueFrom").error("cannot be used together with value; remove one");
  }
}

/** `serving` is the probe's container if that container takes the requests, and is otherwise absent. */
function checkProbe(probe: Draft<Probe>, field: Field, serving: Draft<Container> | undefined): void {
  const actions = PROBE_ACTIONS.filter((action) => probe[action]).length;
  if (actions > 1 || (actions === 0 && probe !== serving?.readinessProbe)) {
    field.error(`must have exactly one of ${PROBE_ACTIONS.join(", ")}`);
  }
  for (const action of ["httpGet", "tcpSocket", "grpc"] as const) {
    if (!probe[action]) continue;
    const { port } = probe[action];
    const at = field.at(action, "port");
    const portName = serving?.ports?.[0]?.name || "http";
    if (!serving && (!port || typeof port === "string")) {
      at.error("must be a number, because this container does not take requests");
    } else if (typeof port === "string" && port !== portName) {
      at.error(
        `${quote(port)} is not the port's name; write ${quote(portName)} or an unquoted number, or leave it out`,
      );
    }
  }
  for (const [{ name, value }, at] of field.at("httpGet", "httpHeaders").items(probe.httpGet?.httpHeaders)) {
    if (name !== undefined && !/^[\w!#$%&'*+.^`|~-]+$/.test(name)) {
      at.at("name").error(`${quote(name)} is not a header's name; use letters, digits and dashes`);
    }
    if (/[\r\n\0]/.test(value ?? "")) at.at("value").error("must be one line; remove the line break");
  }
}

function checkVolumes(spec: Spec, field: Field, containers: Entry[]): void {
  const volumes = volumesOf(spec, field);
  const declared = new Set(volumes.map(([{ name }]) => name));
  const mounted = new Set<string | undefined>([undefined]);
  checkUnique(volumes, "volume");
  for (const [container, at] of containers) {
    const paths = new Set<string>();
    const mounts = container.volumeMounts as (Named & { mountPath?: string })[] | undefined;
    for (const [{ name, mountPath }, mount] of at.at("volumeMounts").items(mounts)) {
      mounted.add(name);
      if (name && !declared.has(name)) mount.at("name").error(`no volume is named ${quote(name)}; add it to volumes`);
      if (mountPath === undefined) continue;
      const path = posix.resolve("/", mountPath);
      const where = mount.at("mountPath");
      if (!mountPath.startsWith("/")) where.error(`${quote(mountPath)} is not absolute; begin it with "/"`);
      else if (RESERVED_MOUNTS.includes(path) || paths.has(path))
        where.error(`${quote(path)} is taken; choose another`);
      paths.add(path);
    }
  }
  for (const [{ name, ...sources }, at] of volumes) {
    if (!mounted.has(name)) at.at("name").error("no container mounts this volume; add it to volumeMounts or remove it");
    if (Object.keys(sources).length !== 1) at.error("must have exactly one source, such as secret or emptyDir");
  }
}

/** Reports the fields that need a cluster, and so do not work for a local process. */
function checkProcessLimits(spec: Spec, field: Field, containers: Entry[]): void {
  const check = (owner: Record<string, unknown>, names: string[], at: Field): void => {
    for (const name of names.filter((each) => owner[each] && !Bun.deepEquals(owner[each], {}))) {
      at.at(name).warn("has no effect standalone, where an instance is a local process");
    }
  };
  check(spec, CLUSTER_ONLY_FIELDS, field);
  for (const [container, at] of containers) {
    check(container, ["resources", "securityContext"], at);
    const unreadable = at
      .at("env")
      .items(container.env)
      .filter(([{ valueFrom }]) => valueFrom && !DOWNWARD_API.some((source) => Object.hasOwn(valueFrom, source)));
    const sources = [
      ...unreadable.map(([, variable]) => variable.at("valueFrom")),
      ...(container.envFrom ? [at.at("envFrom")] : []),
    ];
    for (const source of sources) source.warn("cannot be read standalone; give a value, or mark the source optional");
  }
}
