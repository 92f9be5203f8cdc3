import type { ApiClient } from "./client.ts";
import type { Versioned } from "./object-cache.ts";
import { type Resource, resourcePath } from "./paths.ts";

/** Reads an object from the API server, not the cache. It is listed by name, as the gateway's role has no `get`. */
export async function readFresh<T>(
  api: ApiClient,
  resource: Resource,
  { namespace, name }: Versioned["metadata"],
): Promise<T | undefined> {
  const path = resourcePath(resource, namespace);
  const { items } = await api.json<{ items: T[] | null }>({ path, query: { fieldSelector: `metadata.name=${name}` } });
  return items?.[0];
}
