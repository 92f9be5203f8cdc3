import { isMapping } from "../model/util/mapping.ts";

/** The JSON merge patch (RFC 7396) that turns `current` into `wanted`, or undefined if they are the same. */
export function mergePatchBetween(current: object, wanted: object): object | undefined {
  if (Bun.deepEquals(current, wanted)) return undefined;
  const patch: [string, unknown][] = [];
  for (const name of Object.keys({ ...current, ...wanted })) {
    const [before, after] = [fieldOf(current, name), fieldOf(wanted, name)];
    if (isMapping(before) && isMapping(after)) {
      const inner = mergePatchBetween(before, after);
      if (inner) patch.push([name, inner]);
    } else if (!Bun.deepEquals(before, after)) {
      patch.push([name, after]);
    }
  }
  return patch.length > 0 ? Object.fromEntries(patch) : undefined;
}

/** A label may be named `constructor`, which a plain object would seem to have already. */
function fieldOf(mapping: object, name: string): unknown {
  return Object.hasOwn(mapping, name) ? ((mapping as Record<string, unknown>)[name] ?? null) : null;
}
