import { UserError } from "../model/util/errors.ts";
import { isMapping } from "../model/util/mapping.ts";

const VERSION = 1;

/** Records by topic and key. Topics that this release does not know are kept as they are. */
export type Topics = Map<string, Map<string, unknown>>;

/** Throws a `UserError` that says why the text cannot be read. */
export function parseRecords(text: string): Topics {
  if (text.trim() === "") return new Map();
  const { version, topics } = parseObject(text);
  if (typeof version === "number" && version > VERSION)
    throw new UserError(`it has version ${version} of the format, from a later release`);
  if (version !== VERSION || !isMapping(topics) || !Object.values(topics).every(isMapping))
    throw new UserError("it is not in the format of Rouse's records");
  return new Map(Object.entries(topics).map(([topic, records]) => [topic, new Map(Object.entries(records as object))]));
}

export function formatRecords(topics: Topics): string {
  const entries = Array.from(topics, ([topic, records]) => [topic, Object.fromEntries(records)]);
  return JSON.stringify({ version: VERSION, topics: Object.fromEntries(entries) });
}

function parseObject(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    throw new UserError("it is not valid JSON");
  }
}
