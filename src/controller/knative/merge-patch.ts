type Fields = Record<string, unknown>;

/** The JSON merge patch (RFC 7396) that turns `current` into `wanted`, or undefined if they are the same. */
export function mergePatchBetween(current: object, wanted: object): object | undefined {
  const patch: Fields = {};
  for (const name of new Set([...Object.keys(current), ...Object.keys(wanted)])) {
    const before = (current as Fields)[name] ?? null;
    const after = (wanted as Fields)[name] ?? null;
    if (isFields(before) && isFields(after)) {
      const inner = mergePatchBetween(before, after);
      if (inner) patch[name] = inner;
    } else if (!Bun.deepEquals(before, after)) {
      patch[name] = after;
    }
  }
  return Object.keys(patch).length > 0 ? patch : undefined;
}

function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
