import { readVariables } from "../../../../manifest/nginx-variables.ts";
import type { Affinity, CookieAffinity } from "../../../../model/routing/affinity.ts";
import type { PolicyPart } from "../../../policy/reading.ts";
import type { NginxReader } from "../reader.ts";

/** Longer than any browser keeps a cookie, and short enough to give a valid date. */
const MAX_SECONDS = 2 ** 31;

/** A cookie goes before a hash, as in ingress-nginx. */
export function nginxAffinity(reader: NginxReader): PolicyPart {
  const cookie = cookieOf(reader);
  const hash = hashAffinity(reader);
  return { affinity: reader.choice("affinity", ["cookie"]) ? cookie : hash };
}

function cookieOf(reader: NginxReader): CookieAffinity {
  const matching = (name: string, grammar: RegExp, expected: string): string | undefined => {
    const text = reader.text(name);
    return text === undefined || grammar.test(text) ? text : reader.invalid(name, expected);
  };
  const seconds = (name: string): number | undefined => {
    const count = reader.integer(name);
    return count && Math.min(count, MAX_SECONDS);
  };
  // These two change nothing: a client always leaves an instance that cannot be reached, and the second is a canary's.
  reader.flag("session-cookie-change-on-failure");
  reader.markRead("affinity-canary-behavior");
  return {
    by: "cookie",
    name: matching("session-cookie-name", /^[\w.~:/-]{1,256}$/, "letters, digits, - and _") ?? "INGRESSCOOKIE",
    path: matching("session-cookie-path", /^\/[!-:<-~]{0,1023}$/, "a path that starts with /"),
    domain: matching("session-cookie-domain", /^[\w.-]{1,254}$/, "a domain name"),
    expiresSeconds: seconds("session-cookie-expires"),
    maxAgeSeconds: seconds("session-cookie-max-age"),
    secure: reader.flag("session-cookie-secure"),
    sameSite: reader.choice("session-cookie-samesite", ["None", "Lax", "Strict"] as const),
    conditionalSameSite: reader.flag("session-cookie-conditional-samesite-none"),
    rebalance: reader.choice("affinity-mode", ["balanced", "persistent"]) !== "persistent",
  };
}

export function hashAffinity(reader: NginxReader): Affinity | undefined {
  const text = reader.text("upstream-hash-by");
  reader.markRead("upstream-hash-by-subset-size");
  if (reader.flag("upstream-hash-by-subset")) {
    reader.differs(
      "upstream-hash-by-subset",
      "each key goes to one instance, not to a subset; remove it if that will do",
    );
  }
  if (text === undefined) return undefined;
  const { template, unknown } = readVariables(text);
  if (unknown.length === 0) return { by: "hash", key: template };
  const instead = "use $request_uri, $host, $remote_addr, $http_NAME, $cookie_NAME or $arg_NAME";
  reader.differs("upstream-hash-by", `Rouse has no ${unknown.join(", ")}, so requests go to any instance; ${instead}`);
  return undefined;
}
