import type { Container } from "../../model/workload/pod.ts";
import { type DownwardSource, downwardValue, type PodIdentity } from "./downward-api.ts";

type Variables = Record<string, string>;
type Sources = Record<string, { optional?: boolean }>;

/**
 * Variables that containers must not inherit: the gateway's settings, its address, and its link to systemd or a parent.
 */
const GATEWAYS_OWN = /^(ROUSE_.*|PORT|SERVING_PORT|HOST|LISTEN_(FDS|PID|FDNAMES)|NOTIFY_SOCKET|NODE_CHANNEL_FD)$/;

/** Roughly Linux's limit for arguments and variables. It keeps variables that repeat each other from filling memory. */
const MOST_EXPANDED_CHARACTERS = 2 * 2 ** 20;

/** What a container inherits from the gateway. */
export function inheritable(env: Record<string, string | undefined>): Variables {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !GATEWAYS_OWN.test(name))) as Variables;
}

/**
 * Replaces `$(NAME)` as Kubernetes does: `$$` is a dollar sign, and an unknown name stays as written.
 * Throws once the calls that share `used` have together inserted more than the limit.
 */
export function expand(text: string, variables: ReadonlyMap<string, string>, used = { characters: 0 }): string {
  return text.replace(/\$(?:\$|\(([^)]*)\))/g, (written, name?: string) => {
    const value = name === undefined ? "$" : (variables.get(name) ?? written);
    used.characters += value.length;
    if (used.characters > MOST_EXPANDED_CHARACTERS) throw new Error("its $(NAME) references expand to more than 2 MiB");
    return value;
  });
}

/**
 * The container's own variables, each expanded from those before it. `given` come first and cannot be replaced.
 * Throws if a required value comes from something that only a cluster has, such as a Secret.
 */
export function declaredVariables(container: Container, given: Variables, pod: PodIdentity): Map<string, string> {
  for (const { prefix: _, ...sources } of (container.envFrom ?? []) as Sources[]) {
    if (!Object.values(sources).every(({ optional }) => optional)) throw new Error("envFrom needs a cluster");
  }
  const variables = new Map(Object.entries(given));
  const used = { characters: 0 };
  for (const { name, value = "", valueFrom } of container.env ?? []) {
    if (Object.hasOwn(given, name)) continue;
    const [kind, source] = Object.entries((valueFrom ?? {}) as Sources)[0] ?? [];
    const resolved = source
      ? downwardValue(valueFrom as DownwardSource, container, pod)
      : expand(value, variables, used);
    if (resolved !== undefined) variables.set(name, resolved);
    else if (!source?.optional) throw new Error(`env ${name} comes from a ${kind}, which needs a cluster`);
  }
  return variables;
}
