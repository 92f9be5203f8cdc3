import { type ApiObject, KINDS, type ObjectRef } from "../../../model/object.ts";
import type { ApiClient } from "./client.ts";
import { resourcePath } from "./paths.ts";

/** Reads an object from the API server, not the cache. It is listed by name, as the gateway's role has no `get`. */
export async function readFresh<T extends ApiObject>(api: ApiClient, ref: ObjectRef): Promise<T | undefined> {
  const path = resourcePath(KINDS[ref.kind], ref.namespace);
  const { items } = await api.json<{ items: T[] | null }>({
    path,
    query: { fieldSelector: `metadata.name=${ref.name}` },
  });
  return items?.[0];
}
