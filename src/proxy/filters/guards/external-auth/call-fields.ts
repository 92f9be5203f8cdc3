import { Field } from "../../../../http/field.ts";
import { CR, LF } from "../../../../http/grammar.ts";
import { copyShort } from "../../../../http/words.ts";
import type { ExternalAuth } from "../../../../model/routing/external-auth.ts";
import type { Template } from "../../../../model/routing/template.ts";
import type { FilteredRequest } from "../../filter.ts";
import { compileTemplate } from "../../template.ts";

// A call has several new fields. Writing them as ready lines into a buffer that many calls share is much quicker
// than `Field.list`, and the encoder still copies them in one step.
const BATCH_BYTES = 16 * 1024;
let batch = Buffer.alloc(0);
let nextAt = 0;

/** Requests in a row commonly agree in these, and their values are short. */
const STEADY = ["method", "scheme", "host", "authority", "client-address"];

/** The fields that have the same value, each under the name that one convention has for it. */
interface Group {
  readonly read: ReturnType<typeof compileTemplate>;
  readonly blanks: Field[];
}

/** The fields that the gateway adds to a call. One whose value is empty for a request is left out. */
export class CallFields {
  readonly #steady: Group[];
  readonly #varying: Group[];
  /** What the steady values were made from in the latest call. */
  #latest = { method: "", authority: "", secure: false, address: "" };
  /** Made when that is the same twice in a row, and used for as long as it stays so. */
  #kept: Field[] | undefined;

  constructor(headers: ExternalAuth["requestHeaders"]) {
    this.#steady = groupsOf(headers.filter(([, value]) => isSteady(value)));
    this.#varying = groupsOf(headers.filter(([, value]) => !isSteady(value)));
  }

  addTo(fields: Field[], request: FilteredRequest): void {
    const { head, client, address } = request;
    const { method, authority } = head;
    const secure = client.usedTls(head);
    const latest = this.#latest;
    if (
      address === latest.address &&
      authority === latest.authority &&
      method === latest.method &&
      secure === latest.secure
    ) {
      this.#kept ??= this.#steadyFields(request);
      for (let index = 0; index < this.#kept.length; index++) fields.push(this.#kept[index] as Field);
    } else {
      this.#latest = { method, authority, secure, address };
      this.#kept = undefined;
      write(this.#steady, request, fields);
    }
    write(this.#varying, request, fields);
  }

  /** These have a buffer of their own, so that they do not keep a whole batch in memory. */
  #steadyFields(request: FilteredRequest): Field[] {
    const fields: Field[] = [];
    write(this.#steady, request, fields);
    return Field.list(fields.map(({ name, value }) => [name, value]));
  }
}

function isSteady(value: Template): boolean {
  return value.every((part) => typeof part === "string" || STEADY.includes(part.variable));
}

function groupsOf(headers: ExternalAuth["requestHeaders"]): Group[] {
  return [...Map.groupBy(headers, ([, value]) => JSON.stringify(value)).values()].map((group) => ({
    read: compileTemplate(group[0]?.[1] ?? []),
    blanks: group.map(([name]) => Field.of(name, "")),
  }));
}

function write(groups: Group[], request: FilteredRequest, fields: Field[]): void {
  for (const { read, blanks } of groups) {
    const value = read(request);
    if (value !== "") for (const blank of blanks) fields.push(withValue(blank, value));
  }
}

function withValue({ id, bytes: lead, nameEnd, valueStart }: Field, value: string): Field {
  const length = valueStart + value.length + 2;
  if (nextAt + length > batch.length) {
    batch = Buffer.allocUnsafe(Math.max(BATCH_BYTES, length));
    nextAt = 0;
  }
  const bytes = batch;
  const start = nextAt;
  let at = start + valueStart;
  copyShort(lead, 0, valueStart, bytes, start);
  for (let index = 0; index < value.length; index++) bytes[at++] = value.charCodeAt(index);
  bytes[at] = CR;
  bytes[at + 1] = LF;
  nextAt = at + 2;
  return new Field(id, bytes, start, start + nameEnd, start + valueStart, at);
}
