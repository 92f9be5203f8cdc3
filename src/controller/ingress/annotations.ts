import { ANNOTATIONS, hasSettingPrefix } from "../../manifest/names.ts";
import type { Problem } from "../../model/condition.ts";
import { ignoredSettings } from "../status.ts";
import type { Ingress } from "./objects.ts";

const NGINX_PREFIX = "nginx.ingress.kubernetes.io/";

/** Families of annotations that a user may expect to act on an Ingress, and why they do not. */
const NOT_READ: [inFamily: (name: string) => boolean, why: string][] = [
  [hasSettingPrefix, "scaling is set on the Deployment or StatefulSet"],
  [(name) => name.startsWith(NGINX_PREFIX), "Rouse does not read the annotations of ingress-nginx"],
];

const ANY = /\S/;

/** Annotations of ingress-nginx, with the values at which serving without them would expose the backend or its traffic. */
const GUARDS = new Map([
  ["auth-type", ANY],
  ["auth-url", ANY],
  ["auth-tls-secret", ANY],
  ["allowlist-source-range", ANY],
  ["whitelist-source-range", ANY],
  ["denylist-source-range", ANY],
  ["ssl-passthrough", /^true$/i],
  ["backend-protocol", /^(https|grpcs)$/i],
]);

export interface IngressOptions {
  httpsRedirect: boolean;
  /** It was written to get a share of another Ingress's requests, and would get all of them. */
  canary: boolean;
  /** Why no request may reach its backends. */
  refusal?: Problem;
  problems: Problem[];
}

export function readAnnotations({ metadata }: Ingress): IngressOptions {
  const { [ANNOTATIONS.httpsRedirect]: redirect = "false", ...others } = metadata.annotations ?? {};
  const problems: Problem[] = [];
  if (redirect !== "true" && redirect !== "false") {
    problems.push({ reason: "InvalidAnnotation", message: `${ANNOTATIONS.httpsRedirect} must be "true" or "false".` });
  }
  const guards = [...GUARDS].flatMap(([name, values]) =>
    values.test(others[NGINX_PREFIX + name] ?? "") ? NGINX_PREFIX + name : [],
  );
  const unread = Object.keys(others).filter((name) => !guards.includes(name));
  for (const [inFamily, why] of NOT_READ) problems.push(...ignoredSettings(unread.filter(inFamily), why));
  const canary = others[`${NGINX_PREFIX}canary`] === "true";
  if (canary) problems.push(unsupported([`${NGINX_PREFIX}canary`], "it gets no requests; use an HTTPRoute's weights"));
  const refusal = guards.length > 0 ? unsupported(guards, "its requests get 500 while that is set") : undefined;
  return { httpsRedirect: redirect === "true", canary, refusal, problems };
}

function unsupported(names: string[], outcome: string): Problem {
  const message = `${names.join(", ")}: Rouse cannot do this for an Ingress, so ${outcome}.`;
  return { reason: "UnsupportedAnnotation", message };
}
