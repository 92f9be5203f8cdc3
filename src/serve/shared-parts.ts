import { LABELS } from "../manifest/names.ts";
import type { ApiObject, Kind } from "../model/object.ts";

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
 * Saves the memory of what objects have in common, such as defaults, conditions and containers. Each part of a new object
 * that equals the same part of a like one is replaced by that part. Only stored objects are remembered.
 */
export class SharedParts {
  readonly #lastOfKind = new Map<Kind, ApiObject>();
  /** A Service, its Configuration, a Revision and its Deployment have nearly the same pod spec, and come in any order. */
  readonly #lastOfService = new Map<string, ApiObject>();

  /** The object's value stays the same. It keeps its own `metadata` and `spec`, by which caches know it. */
  share(kind: Kind, object: ApiObject, previous: ApiObject | undefined): void {
    if (!NUMEROUS.includes(kind)) return;
    const last = this.#lastOfKind.get(kind);
    this.#lastOfKind.set(kind, object);
    for (const part of ["metadata", "spec", "status"] as const) {
      if (object[part] === previous?.[part]) continue;
      takeEqualParts(object[part], last?.[part], DEEPEST);
      takeEqualParts(object[part], previous?.[part], DEEPEST);
    }
    this.forget(previous);
    const podSpec = podSpecOf(object);
    if (!podSpec) return;
    const relative = this.#lastOfService.get(serviceOf(object));
    this.#lastOfService.set(serviceOf(object), object);
    if (previous || !relative) return;
    takeEqualParts(podSpec, podSpecOf(relative), DEEPEST);
    takeEqualParts(object.metadata.labels, relative.metadata.labels, DEEPEST);
  }

  /** Call when an object is no longer stored. */
  forget(object: ApiObject | undefined): void {
    if (object && this.#lastOfService.get(serviceOf(object)) === object) this.#lastOfService.delete(serviceOf(object));
  }
}

/** Namesakes in other namespaces are taken for the same Service, which at worst shares less. */
function serviceOf({ metadata }: ApiObject): string {
  return metadata.labels?.[LABELS.service] ?? metadata.name;
}

function podSpecOf({ spec }: ApiObject): unknown {
  if (!hasParts(spec)) return undefined;
  if (hasParts(spec.template)) return spec.template.spec;
  return spec.containers && spec;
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
