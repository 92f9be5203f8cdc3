import { NameSet } from "../../../http/name-set.ts";
import type { Guards } from "../../../model/routing/guards.ts";
import type { Filter } from "../filter.ts";

export function removeHeaders({ removedHeaders = [] }: Guards): Filter | undefined {
  if (removedHeaders.length === 0) return undefined;
  const names = new NameSet(removedHeaders);
  return {
    onRequest({ head }): undefined {
      head.fields = names.without(head.fields);
    },
    ownsField: (field) => names.has(field),
  };
}
