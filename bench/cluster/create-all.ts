import type { Namespace } from "../../test/cluster/support/cluster.ts";
import { times } from "../../test/support/request.ts";

const WRITERS = 8;

export async function createAll(namespace: Namespace, kind: string, objects: object[]): Promise<void> {
  const left = objects.values();
  await times(WRITERS, async () => {
    for (const object of left) await namespace.create(kind, object);
  });
}
