import { type ApiObject, namespacedName } from "../../model/object.ts";

/**
 * The names whose documents may differ between two readings of the files. A document that was not edited keeps its
 * identity, so one edit among many thousands of them costs little more than comparing two lists of references.
 */
export function changedNames(before: readonly ApiObject[], after: readonly ApiObject[]): Set<string> {
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const old = before.slice(head, before.length - tail);
  const next = after.slice(head, after.length - tail);
  const common = new Set(old).intersection(new Set(next));
  const [oldOrder, nextOrder] = [old.filter((each) => common.has(each)), next.filter((each) => common.has(each))];
  const changed = [
    [...old, ...next].filter((each) => !common.has(each)),
    // The order of one Service's documents says which is its last version.
    oldOrder.filter((each, index) => each !== nextOrder[index]),
    nextOrder.filter((each, index) => each !== oldOrder[index]),
  ];
  return new Set(changed.flat().map(({ metadata }) => metadata.name));
}

/** The documents that have one of these names, by namespace and name. */
export function versionsOf<T extends ApiObject>(documents: readonly T[], names: ReadonlySet<string>): Map<string, T[]> {
  return Map.groupBy(
    documents.filter(({ metadata }) => names.has(metadata.name)),
    namespacedName,
  );
}
