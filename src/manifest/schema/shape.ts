import { z } from "zod";
import { type Field, type FieldPath, type Finding, formatPath, quote } from "../findings.ts";
import { didYouMean } from "../suggest.ts";
import { container } from "./container.ts";
import { revisionSpec, SPECS } from "./knative.ts";

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: 'a list, with "- " before each item',
  object: "a mapping of fields",
  record: "a mapping of names to values",
};

/** Where fields belong, for the hint about a real field that was written at the wrong depth. */
const HOMES: [fields: object, home: string][] = [
  [SPECS.Service.shape, "spec"],
  [{ annotations: true, labels: true }, "metadata"],
  [container.shape, "a container"],
  [revisionSpec.shape, "spec.template.spec"],
];

/**
 * Records everything in `value` that does not fit the schema. Then runs `checkMeaning` on the parts that have the
 * right type, so that all mistakes are found in one pass.
 */
export function checkShape<T>(
  schema: z.ZodType,
  value: unknown,
  field: Field,
  checkMeaning: (draft: T) => void,
  homes = HOMES,
): void {
  const issues = schema.safeParse(value, { error: explain, reportInput: true }).error?.issues ?? [];
  const draft = issues.length > 0 ? structuredClone(value) : value;
  const setAside = new Set<string>();
  const { errors } = field.findings;
  for (const issue of issues) {
    const path = issue.path as FieldPath;
    for (const finding of findingsOf(issue, path, homes)) errors.push(finding);
    if (issue.code !== "invalid_type" && issue.code !== "invalid_union") continue;
    replaceAt(draft, path, undefined);
    for (let depth = 0; depth <= path.length; depth++) setAside.add(formatPath(path.slice(0, depth)));
  }
  const shapeErrors = errors.length;
  checkMeaning(draft as T);
  // Drop errors that only follow from a removed value, such as percentages that no longer add up to 100.
  for (const error of errors.splice(shapeErrors)) if (!setAside.has(formatPath(error.path))) errors.push(error);
}

function lacksQuotes({ expected, input }: { expected: string; input?: unknown }): boolean {
  return expected === "string" && (typeof input === "number" || typeof input === "boolean");
}

/** The paths at which the schema wants text and finds a number or a boolean. */
export function unquotedPaths(schema: z.ZodType, value: unknown): FieldPath[] {
  return (schema.safeParse(value, { reportInput: true }).error?.issues ?? [])
    .filter((issue) => issue.code === "invalid_type" && lacksQuotes(issue))
    .map(({ path }) => path as FieldPath);
}

export function replaceAt(root: unknown, path: FieldPath, value: unknown): void {
  type Parent = Record<string | number, unknown> | undefined;
  const parent = path.slice(0, -1).reduce((node, step) => node?.[step] as Parent, root as Parent);
  const last = path.at(-1);
  if (parent !== undefined && last !== undefined) parent[last] = value;
}

function findingsOf(issue: z.core.$ZodIssue, path: FieldPath, homes: typeof HOMES): Finding[] {
  const { input, message } = issue;
  switch (issue.code) {
    case "unrecognized_keys":
      return issue.keys.map((key) => ({
        path: [...path, key],
        message: `unknown field; ${hint(key, message.split(" "), homes)}`,
      }));
    case "invalid_key":
      return [{ path, message: `is not a valid name; ${issue.issues[0]?.message}` }];
    case "custom":
      return [{ path, message }];
    default:
      if (input === undefined) return [{ path, message: "is missing or empty; add it" }];
      return [{ path, message: `${show(input)} is not valid; ${message}` }];
  }
}

function hint(key: string, known: string[], homes: typeof HOMES): string {
  const home = homes.find(([fields]) => Object.hasOwn(fields, key))?.[1];
  if (home) return `check its indentation: it belongs in ${home}`;
  return didYouMean(key, known) ?? (known.length <= 8 ? `use one of ${known.join(", ")}` : "remove it");
}

function show(input: unknown): string {
  if (typeof input === "string") return quote(input);
  if (Array.isArray(input)) return `a list of ${input.length}`;
  if (input === null) return "an empty item";
  return typeof input === "object" ? "a mapping" : String(input);
}

/** The advice for a Zod issue whose schema has no message of its own. */
function explain(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "unrecognized_keys":
      // Only this callback has the schema, so it passes the known field names to `findingsOf` in the message.
      return issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape).join(" ") : "";
    case "invalid_type": {
      if (lacksQuotes(issue)) return "write text in quotes";
      const scalar = ["number", "int", "boolean"].includes(issue.expected);
      const quoted = scalar && typeof issue.input === "string" && /^(\d+|true|false)$/.test(issue.input);
      return `write ${TYPE_NAMES[issue.expected] ?? issue.expected}${quoted ? " without quotes" : ""}`;
    }
    case "invalid_value":
      return `write ${issue.values.join(" or ")}`;
    case "too_big":
      return `the most is ${issue.maximum}${issue.origin === "string" ? " characters" : ""}`;
    case "too_small":
      return `the least is ${issue.minimum}`;
    default:
      return undefined;
  }
}
