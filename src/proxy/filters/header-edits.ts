import { Field, isHopByHop, Name } from "../../http/field.ts";
import { consistsOf, FIELD_VALUE, TOKEN } from "../../http/grammar.ts";
import type { Header, HeaderEdits } from "../../model/route.ts";

interface Compiled {
  /** In lower case. */
  removed: string[];
  added: Field[];
}

const compiled = new WeakMap<HeaderEdits, Compiled>();

/** Returns the edited list. No edit can change how a message is framed, or break its grammar. */
export function applyEdits(fields: Field[], edits: HeaderEdits): Field[] {
  let plan = compiled.get(edits);
  if (plan === undefined) {
    plan = compile(edits);
    compiled.set(edits, plan);
  }
  const { removed, added } = plan;
  const kept = fields.filter((field) => !isEditable(field) || !removed.some((name) => field.hasName(name)));
  kept.push(...added);
  return kept;
}

function compile({ set = [], add = [], remove = [] }: HeaderEdits): Compiled {
  return {
    removed: [...remove, ...set.map(([name]) => name)].map((name) => name.toLowerCase()),
    added: Field.list([...set, ...add].filter(isValid)).filter(isEditable),
  };
}

function isValid([name, value]: Header): boolean {
  return name !== "" && consistsOf(name, TOKEN) && consistsOf(value, FIELD_VALUE);
}

function isEditable({ id }: Field): boolean {
  return !isHopByHop(id) && id !== Name.ContentLength && id !== Name.Host && id !== Name.Peer;
}
