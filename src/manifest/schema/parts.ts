import { z } from "zod";
import { DNS_LABEL, LONGEST_DNS_LABEL } from "../../model/addresses/dns.ts";
import { QUANTITY } from "../../model/workload/resources.ts";

type Shape = Record<string, z.ZodType>;

/** An object with the `optional` fields, the `required` ones, and no others. */
export function fields(optional: Shape, required: Shape = {}): z.ZodObject {
  const relaxed = Object.entries(optional).map(([name, schema]) => [name, schema.optional()]);
  return z.strictObject({ ...required, ...Object.fromEntries(relaxed) });
}

/** Gives the same schema to each of the space-separated `names`. */
export function each(schema: z.ZodType, names: string): Shape {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, schema]));
}

/**
 * A field that we refuse. It stays in the schema because the API server would drop an unknown one in silence.
 * `unset` is the value, if any, that Kubernetes and Knative cannot tell from leaving the field out.
 */
export function refused(schema: z.ZodType, why: string, unset?: "" | 0 | false): z.ZodType {
  const message = `is not allowed: ${why}`;
  const rule = unset === undefined ? "false" : `self == ${JSON.stringify(unset)}`;
  return schema.refine((value) => value === unset, message).meta({ "x-kubernetes-validations": [{ rule, message }] });
}

/** Adds the default that the API server stores when the field is left out. */
export function stored(schema: z.ZodType, value: unknown): z.ZodType {
  return schema.meta({ default: value });
}

/** Every pattern here is also given to the API server, so it must be valid RE2. */
export function pattern(regex: RegExp, maxLength: number, fix: string): z.ZodString {
  return z.string().max(maxLength).regex(regex, fix);
}

export const text = z.string();
export const flag = z.boolean();
export const count = z.int().min(0).max(2_147_483_647);
/** An object that passes through to Kubernetes, which checks it when the pod is made. */
export const opaque = z.looseObject({});

const DNS_CHARACTERS = "use lower-case letters, digits and inner dashes";

/** A strict schema for a name, and one that also allows "", which templates write for none and Kubernetes accepts. */
function nameOf(syntax: string, maxLength: number, fix: string): [name: z.ZodString, orEmpty: z.ZodString] {
  return [pattern(new RegExp(`^${syntax}$`), maxLength, fix), pattern(new RegExp(`^(${syntax})?$`), maxLength, fix)];
}

export const [dnsLabel, dnsLabelOrEmpty] = nameOf(DNS_LABEL, LONGEST_DNS_LABEL, DNS_CHARACTERS);
export const [hostLabel, hostLabelOrEmpty] = nameOf(
  "[a-z]([-a-z0-9]*[a-z0-9])?",
  LONGEST_DNS_LABEL,
  `${DNS_CHARACTERS}, and begin with a letter`,
);
export const [dnsSubdomain, dnsSubdomainOrEmpty] = nameOf(
  `${DNS_LABEL}(\\.${DNS_LABEL})*`,
  253,
  "use lower-case letters, digits, and inner dashes and dots",
);

const metadataKey = pattern(
  /^([a-zA-Z0-9]([-a-zA-Z0-9.]{0,251}[a-zA-Z0-9])?\/)?[a-zA-Z0-9]([-\w.]{0,61}[a-zA-Z0-9])?$/,
  317,
  "write NAME or DOMAIN/NAME, in letters, digits and inner dashes, dots and underscores",
);
export const annotations = z.record(metadataKey, text);
export const labels = z.record(
  metadataKey,
  pattern(/^([a-zA-Z0-9]([-\w.]*[a-zA-Z0-9])?)?$/, 63, "use letters, digits and inner dashes, dots and underscores"),
);

const QUANTITY_FIX = 'write an amount such as "500m", "2" or "256Mi"';
export const quantity = z.union([z.number().min(0), z.string().regex(QUANTITY, QUANTITY_FIX)], QUANTITY_FIX);
