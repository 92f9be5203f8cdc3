// A pod's requests and limits as one flat map, which is simple to compare, to merge and to turn into a patch.
import type { Container, PodSpec } from "../../../model/workload/pod.ts";
import { parseQuantity, type Resource, restartsOnResize } from "../../../model/workload/resources.ts";

/** Quantities, by keys such as `containers/app/requests/cpu`. */
export type Sizes = ReadonlyMap<string, string>;

type List = "containers" | "initContainers";
type Side = "requests" | "limits";
type Containers = Partial<Pick<PodSpec, List>>;

const LISTS: List[] = ["containers", "initContainers"];
/** A memory limit is never changed, so it is not here. */
const AMOUNTS: [Side, Resource][] = [
  ["requests", "cpu"],
  ["limits", "cpu"],
  ["requests", "memory"],
];

function parseSizeKey(key: string): { list: List; name: string; side: Side; resource: Resource } {
  const [list, name, side, resource] = key.split("/") as [List, string, Side, Resource];
  return { list, name, side, resource };
}

/** The amounts that can change without a restart. */
export function sizesOf(spec: Containers): Sizes {
  const sizes = new Map<string, string>();
  for (const list of LISTS) {
    for (const container of spec[list] ?? []) {
      for (const [side, resource] of AMOUNTS) {
        const quantity = container.resources?.[side]?.[resource];
        if (quantity !== undefined && !restartsOnResize(container, resource))
          sizes.set(`${list}/${container.name}/${side}/${resource}`, String(quantity));
      }
    }
  }
  return sizes;
}

export function filterSizes(sizes: Sizes, keep: (key: string, amount: number) => boolean): Sizes {
  return new Map([...sizes].filter(([key]) => keep(key, amountOf(sizes, key))));
}

/** 0 if there is none. */
export function amountOf(sizes: Sizes, key: string): number {
  return parseQuantity(sizes.get(key)) ?? 0;
}

/** Those of `wanted` that are different in `present`. */
export function changesTo(present: Sizes, wanted: Sizes): Sizes {
  return filterSizes(wanted, (key, amount) => amount !== amountOf(present, key));
}

/** Those of `sizes` that are smaller in `other`. */
export function exceeding(sizes: Sizes, other: Sizes): Sizes {
  return filterSizes(sizes, (key, amount) => other.has(key) && amount > amountOf(other, key));
}

export function raisesLimit(present: Sizes, wanted: Sizes): boolean {
  return [...exceeding(wanted, present).keys()].some((key) => parseSizeKey(key).side === "limits");
}

/** A copy of `spec` with these sizes. A container that it lacks is added, so an empty spec gives a patch. */
export function withSizes<Spec extends Containers>(spec: Spec, sizes: Sizes): Spec {
  const copy = structuredClone(spec);
  for (const [key, quantity] of sizes) {
    const { list, name, side, resource } = parseSizeKey(key);
    const containers: Container[] = copy[list] ?? [];
    const container = containers.find((each) => each.name === name) ?? { name };
    container.resources = { ...container.resources, [side]: { ...container.resources?.[side], [resource]: quantity } };
    if (!containers.includes(container)) copy[list] = [...containers, container];
  }
  return copy;
}

/** A strategic merge patch for `pods/resize`. */
export function patchFor(sizes: Sizes): object {
  return sizes.size > 0 ? { spec: withSizes({}, sizes) } : {};
}
