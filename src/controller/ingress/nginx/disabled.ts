// What becomes of the annotations of ingress-nginx when the gateway runs without `--ingress-nginx`.

import { AddressRanges, isAddressRange, rangesIn } from "../../../model/addresses/address-ranges.ts";
import type { Problem } from "../../../model/condition.ts";
import type { Labels } from "../../../model/object.ts";
import type { PolicyReading } from "../../policy/reading.ts";
import { ignoredSettings } from "../../status.ts";
import { NGINX_PREFIX } from "./reader.ts";

const ALLOW_LISTS = ["allowlist-source-range", "whitelist-source-range"];

/** The spellings that ingress-nginx takes for true. */
const TRUE = /^(1|t|true)$/i;
const OFF = /^(|off|false|none)$/i;

/** The value of an annotation of ingress-nginx, by its name without the prefix. */
type Nginx = (name: string) => string;
type Guard = (value: string, nginx: Nginx) => boolean;

const listsAny = (value: string): boolean => rangesIn(value).length > 0;
const keepsSomeOut = (value: string): boolean => listsAny(value) && !allowsEveryone(rangesIn(value));

/** Annotations of ingress-nginx that guard the backend or its traffic, each with a test of whether its value does. */
const GUARDS: [name: string, protects: Guard][] = [
  ["auth-type", () => true],
  ["auth-url", () => true],
  ["auth-tls-secret", (_, nginx) => nginx("auth-tls-verify-client") !== "off"],
  ...ALLOW_LISTS.map((name): [string, Guard] => [name, keepsSomeOut]),
  ["denylist-source-range", listsAny],
  ["ssl-passthrough", (value) => TRUE.test(value)],
  ["backend-protocol", (value) => /^(https|grpcs)$/i.test(value)],
];

/** The annotations are reported, and one that protects something refuses the Ingress. */
export function withoutNginx(annotations: Labels): PolicyReading & { canary: boolean } {
  const nginx: Nginx = (name) => annotations[NGINX_PREFIX + name]?.trim() ?? "";
  const guards = GUARDS.flatMap(([name, protects]) =>
    !OFF.test(nginx(name)) && protects(nginx(name), nginx) ? NGINX_PREFIX + name : [],
  );
  // An allow list that lets everyone in needs no warning, and cert-manager puts one on every solver's Ingress.
  const open = ALLOW_LISTS.flatMap((name) => (allowsEveryone(rangesIn(nginx(name))) ? NGINX_PREFIX + name : []));
  const unread = Object.keys(annotations).filter(
    (name) => name.startsWith(NGINX_PREFIX) && ![...guards, ...open].includes(name),
  );
  const problems = ignoredSettings(unread, "Rouse does not read the annotations of ingress-nginx");
  const canary = TRUE.test(nginx("canary"));
  if (canary) problems.push(unsupported([`${NGINX_PREFIX}canary`], "it gets no requests; use an HTTPRoute's weights"));
  const refusal = guards.length > 0 ? unsupported(guards, "its requests get 500 while that is set") : undefined;
  return { canary, refusal, causes: refusal ? [refusal] : [], problems };
}

function unsupported(names: string[], outcome: string): Problem {
  const message = `${names.join(", ")}: Rouse cannot do this for an Ingress, so ${outcome}.`;
  return { reason: "UnsupportedAnnotation", message };
}

/**
 * Whether an allow list lets in every IPv4 address, and so keeps nobody out. `::/0` alone does not: on an IPv4 network it
 * lets in no one. Nor does a list with a malformed entry, for which ingress-nginx refuses every request.
 */
function allowsEveryone(ranges: readonly string[]): boolean {
  return ranges.every(isAddressRange) && new AddressRanges(ranges).coversIpv4;
}
