// Reads Rouse's annotations for source lists, basic auth and limits. Those for external auth are in `external-auth.ts`.

import { isAddressRange, rangesIn } from "../model/addresses/address-ranges.ts";
import type { ObjectMeta } from "../model/object.ts";
import type { ClientLimits, Guards } from "../model/routing/guards.ts";
import { parseQuantity } from "../model/workload/resources.ts";
import { AnnotationReader } from "./annotation-reader.ts";
import { type AuthCheck, authSettings } from "./external-auth.ts";
import { type Draft, Field, quote } from "./findings.ts";
import { checkGuardNames } from "./guard-placement.ts";
import { isObjectName, POLICY_ANNOTATIONS } from "./names.ts";

const { allowSources, denySources, basicAuthSecret, rateLimit, maxBodySize } = POLICY_ANNOTATIONS;
const PERIODS_MS = { s: 1_000, m: 60_000 };

export interface GuardSettings extends Pick<Guards, "allowSources" | "denySources" | "limits" | "maxBodyBytes"> {
  secretName?: string;
}

/** A blank allow list or Secret name is an error, because a template that lacks its value must not open the route. */
export function guardSettings(reader: AnnotationReader): GuardSettings {
  const read = <T>(name: string, parse: (text: string, field: Field) => T | undefined): T | undefined => {
    const text = reader.text(name)?.trim();
    if (text === "" && (name === allowSources || name === basicAuthSecret)) {
      reader.field(name).error("is empty; give it a value, or remove it to let everyone in");
    }
    return text ? parse(text, reader.field(name)) : undefined;
  };
  return {
    allowSources: read(allowSources, readRanges),
    denySources: read(denySources, readRanges),
    secretName: read(basicAuthSecret, readSecretName),
    limits: read(rateLimit, readRate),
    maxBodyBytes: read(maxBodySize, readSize),
  };
}

/**
 * Reports bad values without making the object invalid. An invalid Knative Service would keep its old Route, which
 * would go on serving unguarded.
 */
export function checkGuards(
  metadata: Draft<ObjectMeta> | undefined,
  field: Field,
  checkAuth: AuthCheck | undefined,
): void {
  const own = new Field();
  const reader = new AnnotationReader(metadata?.annotations, own.at("annotations"));
  checkGuardNames(metadata, own);
  guardSettings(reader);
  authSettings(reader, checkAuth);
  for (const { path, message } of own.findings.errors) field.at(...path).invalidValue(message);
}

/** What is wrong with a list of addresses and CIDR ranges, if anything. */
export function rangesFault(ranges: readonly string[]): string | undefined {
  const invalid = ranges.find((range) => !isAddressRange(range));
  if (invalid === undefined) return undefined;
  return `${quote(invalid)} is not valid; write addresses and CIDR ranges such as 10.0.0.0/8, with commas between`;
}

function readRanges(text: string, field: Field): string[] {
  const ranges = rangesIn(text);
  const fault = rangesFault(ranges);
  if (fault) field.error(fault);
  return ranges;
}

function readSecretName(text: string, field: Field): string | undefined {
  if (isObjectName(text)) return text;
  field.error(`${quote(text)} is not valid; write the name of a Secret in the same namespace`);
}

/** A whole period's requests may come at once. */
function readRate(text: string, field: Field): ClientLimits | undefined {
  const [, count, unit] = /^([1-9]\d{0,8}) ?\/ ?([sm])$/.exec(text) ?? [];
  const requests = Number(count);
  if (unit === "s" || unit === "m") return { rates: [{ requests, periodMs: PERIODS_MS[unit], burst: requests }] };
  field.error(`${quote(text)} is not valid; write a rate such as 10/s or 600/m`);
}

function readSize(text: string, field: Field): number | undefined {
  const bytes = parseQuantity(text);
  // To Kubernetes `8m` is eight thousandths, and its writer meant megabytes.
  if (bytes !== undefined && bytes >= 0 && !/[num]$/.test(text)) return Math.floor(bytes);
  field.error(`${quote(text)} is not valid; write a size such as 8Mi or 500Ki`);
}
