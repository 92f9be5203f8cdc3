import type { Container } from "../../model/pod.ts";

type Variables = Record<string, string>;

interface ValueSource {
  optional?: boolean;
  fieldPath?: string;
}

/** What a container inherits from the gateway: all but the gateway's own settings and port. */
export function inheritable(env: Record<string, string | undefined>): Variables {
  const entries = Object.entries(env).filter(([name]) => !name.startsWith("ROUSE_") && name !== "PORT");
  return Object.fromEntries(entries) as Variables;
}

/** Replaces `$(NAME)` as Kubernetes does: `$$` is a dollar sign, and an unknown name stays as written. */
export function expand(text: string, variables: ReadonlyMap<string, string>): string {
  return text.replace(/\$(?:\$|\(([^)]*)\))/g, (written, name?: string) =>
    name === undefined ? "$" : (variables.get(name) ?? written),
  );
}

/**
 * The container's own variables, each expanded from those before it. `given` come first and cannot be replaced.
 * `podFields` answers a `fieldRef`. Throws for a value that only a cluster has.
 */
export function declaredVariables(container: Container, given: Variables, podFields: Variables): Map<string, string> {
  for (const { prefix: _, ...sources } of (container.envFrom ?? []) as Record<string, ValueSource>[]) {
    if (!Object.values(sources).every(({ optional }) => optional)) throw new Error("envFrom needs a cluster");
  }
  const variables = new Map(Object.entries(given));
  for (const { name, value = "", valueFrom } of container.env ?? []) {
    if (Object.hasOwn(given, name)) continue;
    const [kind, source] = Object.entries((valueFrom ?? {}) as Record<string, ValueSource>)[0] ?? [];
    const resolved = source ? podFields[source.fieldPath ?? ""] : expand(value, variables);
    if (resolved !== undefined) variables.set(name, resolved);
    else if (!source?.optional) throw new Error(`env ${name} comes from a ${kind}, which needs a cluster`);
  }
  return variables;
}
