import type { ApiObject, Kind } from "./object.ts";

/**
 * The kinds that each sleeper has one of. Others are left alone, because some of their planners remember results by the
 * identity of a part of a spec.
 */
const NUMEROUS: readonly Kind[] = [
  "KnativeService",
  "Configuration",
  "Route",
  "Revision",
  "Deployment",
  "StatefulSet",
  "Service",
];
/** A pod template is not nearly this deep, and a deeper object must not overflow the stack. */
const DEEPEST = 16;

type Parts = Record<string, unknown>;

/**
 * Saves the memory of what objects have in common, such as defaults, conditions and managers. Each part of an object
 * that equals the same part of the last one of its kind is replaced by that one, so a run of like objects keeps one copy.
 */
export class SharedParts {
  readonly #last = new Map<Kind, ApiObject>();

  /** The object's value stays the same. It keeps its own `metadata` and `spec`, by which caches know it. */
  share(kind: Kind, object: ApiObject): void {
    if (!NUMEROUS.includes(kind)) return;
    const last = this.#last.get(kind);
    this.#last.set(kind, object);
    for (const part of ["metadata", "spec", "status"] as const) takeEqualParts(object[part], last?.[part], DEEPEST);
  }
}

/** Returns whether the two are equal throughout. The order of fields counts, since digests are made of JSON. */
function takeEqualParts(value: unknown, like: unknown, depth: number): boolean {
  if (value === like) return true;
  if (depth === 0 || !hasParts(value) || !hasParts(like) || Array.isArray(value) !== Array.isArray(like)) return false;
  const names = Object.keys(value);
  const theirs = Object.keys(like);
  let equal = names.length === theirs.length;
  for (let index = 0; index < names.length; index++) {
    const name = names[index] as string;
    const inPlace = name === theirs[index];
    const same = (inPlace || Object.hasOwn(like, name)) && takeEqualParts(value[name], like[name], depth - 1);
    if (same) value[name] = like[name];
    equal &&= same && inPlace;
  }
  return equal;
}

function hasParts(value: unknown): value is Parts {
  return typeof value === "object" && value !== null;
}
