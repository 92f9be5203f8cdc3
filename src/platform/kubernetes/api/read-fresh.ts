import { type ApiObject, KINDS, type ObjectRef } from "../../../model/object.ts";
import type { ApiClient } from "./client.ts";
import { resourcePath } from "./paths.ts";

/** An object as the API server has it now. It is listed by name, because the gateway's role may list but not get. */
export async function readFresh<T extends ApiObject>(api: ApiClient, ref: ObjectRef): Promise<T | undefined> {
  const path = resourcePath(KINDS[ref.kind], ref.namespace);
  const { items } = await api.json<{ items: T[] | null }>({
    path,
    query: { fieldSelector: `metadata.name=${ref.name}` },
  });
  return items?.[0];
}
