import { Field } from "../../http/field.ts";
import { consistsOf, FIELD_VALUE, TOKEN } from "../../http/grammar.ts";
import { isProtected } from "../../http/protected-fields.ts";
import type { Header, HeaderEdits, Route, Target } from "../../model/routing/route.ts";
import type { Filter, HeadFilter } from "./filter.ts";

/** Removes, sets and adds headers. It skips any edit that would touch a protected header or break the grammar. */
export function headerEdits({ requestHeaders, responseHeaders }: Target): HeadFilter | undefined {
  if (requestHeaders === undefined && responseHeaders === undefined) return undefined;
  const editRequest = requestHeaders && compile(requestHeaders);
  return {
    onRequest: editRequest && (({ head }) => editRequest(head)),
    onResponse: responseHeaders && compile(responseHeaders),
  };
}

export function routeResponseHeaders({ policy }: Omit<Route, "targets">): Filter | undefined {
  return policy?.responseHeaders && { onResponse: compile({ set: policy.responseHeaders }) };
}

function compile({ set = [], add = [], remove = [] }: HeaderEdits): (head: { fields: Field[] }) => undefined {
  const removed = [...remove, ...set.map(([name]) => name)].map((name) => name.toLowerCase());
  const added = Field.list([...set, ...add].filter(isValid)).filter(({ id }) => !isProtected(id));
  const isKept = (field: Field): boolean => isProtected(field.id) || !removed.some((name) => field.hasName(name));
  return (head) => {
    head.fields = head.fields.filter(isKept);
    head.fields.push(...added);
  };
}

function isValid([name, value]: Header): boolean {
  return name !== "" && consistsOf(name, TOKEN) && consistsOf(value, FIELD_VALUE);
}
