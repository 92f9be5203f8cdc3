import type { FieldPath } from "../findings.ts";

/** A YAML value that remembers where each of its parts was written. Aliases and merges are resolved. */
export type Tree = { offset: number } & (
  | { kind: "scalar"; value: unknown; source: string }
  | { kind: "list"; items: Tree[] }
  | { kind: "map"; entries: Map<string, Tree> }
);

/** Plain data. A field that is null is left out, as Kubernetes leaves it out. */
export function plainValue(tree: Tree): unknown {
  if (tree.kind === "scalar") return tree.value;
  if (tree.kind === "list") return tree.items.map(plainValue);
  const entries = [...tree.entries].map(([key, child]) => [key, plainValue(child)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== null));
}

export function childOf(tree: Tree | undefined, step: string | number): Tree | undefined {
  if (tree?.kind === "map") return tree.entries.get(String(step));
  return tree?.kind === "list" && typeof step === "number" ? tree.items[step] : undefined;
}

/** The part at `path`, or if that is missing, the nearest one above it. */
export function nearest(tree: Tree, [step, ...rest]: FieldPath): Tree {
  const child = step === undefined ? undefined : childOf(tree, step);
  return child ? nearest(child, rest) : tree;
}

/** A scalar as it was written, whatever type YAML gives it. */
export function sourceOf(tree: Tree | undefined): string | undefined {
  return tree?.kind === "scalar" && tree.value !== null ? tree.source : undefined;
}
