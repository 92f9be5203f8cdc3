// What the resources share: filters, paging, and finding one object by its name.
import { z } from "@hono/zod-openapi";
import type { Context, TypedResponse } from "hono";
import { HTTPException } from "hono/http-exception";
import type { Faults } from "../src/model/faults.ts";
import type { ObjectName } from "../src/model/status/report.ts";
import { inSlices } from "../src/model/util/slices.ts";
import { ErrorSchema, json } from "./schemas.ts";
import { streamOf } from "./stream.ts";

export interface Page<T> {
  items: T[];
  continue?: string;
}

const kind = z.string().optional().describe("Only objects of this kind");

export const ListQuery = z.strictObject({
  namespace: z.string().optional().describe("Only this namespace"),
  name: z.string().optional().describe("Only this name"),
  kind,
  limit: z.coerce.number().int().min(1).optional().describe("At most this many items; all of them by default"),
  continue: z.base64url().optional().describe("The `continue` of the previous page"),
});

export const ONE_OBJECT = {
  params: z.object({ namespace: z.string(), name: z.string() }),
  query: z.strictObject({ kind }),
};

export const BAD_QUERY = { 400: json("A parameter is unknown or has a bad value", ErrorSchema) };

export const NOT_ONE_OBJECT = {
  ...BAD_QUERY,
  404: json("There is no such object", ErrorSchema),
  409: json("Objects of several kinds have this name: add `kind`", ErrorSchema),
};

export function listOf<Item extends z.ZodType>(item: Item): z.ZodType<Page<z.infer<Item>>> {
  return z.object({ items: z.array(item), continue: z.string().optional().describe("Present if more items follow") });
}

export function matches({ kind, namespace, name }: ObjectName, filter: Partial<ObjectName>): boolean {
  return (
    name === (filter.name ?? name) && namespace === (filter.namespace ?? namespace) && kind === (filter.kind ?? kind)
  );
}

/**
 * Sorts by namespace and name, and cuts out one page. The token is the last item's sort key, not its index,
 * so objects that come and go between pages cause no other to be skipped or repeated.
 */
export async function pageOf<T>(
  items: readonly T[],
  query: z.infer<typeof ListQuery>,
  named: (item: T) => ObjectName,
): Promise<Page<T>> {
  const after = Buffer.from(query.continue ?? "", "base64url").toString();
  // One object may have many routes, which keep their order.
  const byObject = new Map<string, T[]>();
  // The object that the last page ended in may have no item left, and one more shows whether anything follows.
  const needed = (query.limit ?? Number.POSITIVE_INFINITY) + 2;
  let beyond: string | undefined;
  for await (const slice of inSlices(items)) {
    // A page is made without keeping or sorting the objects that come after it.
    if (byObject.size > 2 * needed) {
      const dropped = [...byObject.keys()].sort().slice(needed);
      for (const key of dropped) byObject.delete(key);
      beyond = dropped[0];
    }
    for (const item of slice) {
      const object = named(item);
      if (!matches(object, query)) continue;
      const key = `${object.namespace} ${object.name} ${object.kind} `;
      if ((key < after && !after.startsWith(key)) || (beyond !== undefined && key >= beyond)) continue;
      const group = byObject.get(key);
      if (group) group.push(item);
      else byObject.set(key, [item]);
    }
  }

  const page: T[] = [];
  let last = "";
  // For a whole list, only the sort is done in one go. Without a comparator it is native code, and takes about 12 ms for 50,000 objects.
  for await (const keys of inSlices([...byObject.keys()].sort())) {
    for (const key of keys) {
      for (const [index, item] of (byObject.get(key) ?? []).entries()) {
        const place = key + String(index).padStart(6, "0");
        if (place <= after) continue;
        if (page.length === query.limit) return { items: page, continue: Buffer.from(last).toString("base64url") };
        page.push(item);
        last = place;
      }
    }
  }
  return { items: page };
}

/** Sends a page a few items at a time, because serialising thousands at once would hold up requests. */
export function sendPage<T, Shown, More>(
  c: Context,
  faults: Faults,
  page: Page<T> & More,
  show: (item: T) => Shown,
): Response & TypedResponse<Page<Shown> & Omit<More, "items">, 200, "json"> {
  async function* pieces(): AsyncGenerator<string> {
    const { items, ...rest } = page;
    yield '{"items":[';
    let separator = "";
    for await (const slice of inSlices(items)) {
      yield separator + JSON.stringify(slice.map(show)).slice(1, -1);
      separator = ",";
    }
    const fields = JSON.stringify(rest).slice(1, -1);
    yield fields ? `],${fields}}` : "]}";
  }
  // The cast is needed because Hono's types have no streamed JSON response.
  return c.body(streamOf(pieces(), faults), 200, { "Content-Type": "application/json" }) as never;
}

/** Looks the name up under the filter's kind, or else under each of `kinds`. */
export function findOne<T>(
  noun: string,
  { namespace, name, kind }: Omit<ObjectName, "kind"> & { kind?: string },
  kinds: readonly string[],
  get: (name: ObjectName) => T | undefined,
): T {
  const found = (kind === undefined ? kinds : [kind]).flatMap((kind) => {
    const item = get({ kind, namespace, name });
    return item === undefined ? [] : { kind, item };
  });
  const path = `${namespace}/${name}`;
  if (found[0] === undefined) throw new HTTPException(404, { message: `there is no ${noun} ${path}` });
  if (found.length === 1) return found[0].item;
  const choices = found.map(({ kind }) => `?kind=${kind}`).join(" or ");
  throw new HTTPException(409, { message: `several ${noun}s are named ${path}: add ${choices}` });
}
