// Limits on a client's requests, and on the size of a body.

import { quote } from "../../../../manifest/findings.ts";
import type { ClientLimits, RateLimit } from "../../../../model/routing/guards.ts";
import type { PolicyPart } from "../../../policy/reading.ts";
import type { NginxReader } from "../reader.ts";
import { readRanges } from "./access.ts";

const DEFAULT_BURST_MULTIPLIER = 5;
const DEFAULT_BODY_BYTES = 1024 * 1024;
/** The default of ingress-nginx's `limit-req-status-code` and `limit-conn-status-code`. */
const OVER_LIMIT_STATUS = 503;

export function nginxLimits(reader: NginxReader): PolicyPart {
  return { guards: { limits: readClientLimits(reader), maxBodyBytes: readBodySize(reader) } };
}

function readClientLimits(reader: NginxReader): ClientLimits | undefined {
  const multiplier = reader.integer("limit-burst-multiplier") ?? DEFAULT_BURST_MULTIPLIER;
  const rateOf = (name: string, periodMs: number): RateLimit[] => {
    const requests = readLimit(reader, name);
    // nginx's burst counts the requests that come on top of the first.
    return requests ? [{ requests, periodMs, burst: requests * multiplier + 1 }] : [];
  };
  const rates = [...rateOf("limit-rps", 1_000), ...rateOf("limit-rpm", 60_000)];
  const openRequests = readLimit(reader, "limit-connections");
  const exempt = readRanges(reader, "limit-allowlist", "limit-whitelist");
  return rates.length > 0 || openRequests ? { rates, openRequests, exempt, status: OVER_LIMIT_STATUS } : undefined;
}

/** Zero and less mean no limit. */
function readLimit(reader: NginxReader, name: string): number | undefined {
  const text = reader.text(name) ?? "0";
  if (!/^[+-]?\d{1,15}$/.test(text)) return reader.refuse(name, `${quote(text)} is not valid; write a whole number`);
  return Number(text) > 0 ? Number(text) : undefined;
}

function readBodySize(reader: NginxReader): number | undefined {
  const text = reader.text("proxy-body-size");
  if (text === undefined) return DEFAULT_BODY_BYTES;
  const [, digits, unit = ""] = /^(\d{1,15})([kmg]?)$/.exec(text.toLowerCase()) ?? [];
  if (digits !== undefined) return Number(digits) * 1024 ** ["", "k", "m", "g"].indexOf(unit) || undefined;
  reader.invalid("proxy-body-size", "a size such as 8m, or 0 for no limit. The limit stays 1m, as in ingress-nginx");
  return DEFAULT_BODY_BYTES;
}
