import { Field } from "../../../http/field.ts";
import type { CookieAffinity } from "../../../model/routing/affinity.ts";
import type { Route } from "../../../model/routing/route.ts";
import { encodePath } from "../../../router/path.ts";
import type { RouteQuery } from "../query.ts";

/** The browsers that mistake `SameSite=None`: https://www.chromium.org/updates/same-site/incompatible-clients */
const OLD_CHROME_OR_IOS = /Chrome\/[456]\d\.|CPU iPhone OS 12|iPad; CPU OS 12/;

export function setCookie(
  cookie: CookieAffinity,
  value: string,
  route: Route,
  query: RouteQuery,
  nowMs: number,
): Field {
  const { name, expiresSeconds, maxAgeSeconds, domain, sameSite } = cookie;
  const { head, client } = query.asSent();
  const omitsSameSite = sameSite === "None" && cookie.conditionalSameSite && mistakesNone(query.header("user-agent"));
  const parts = [
    `${name}=${value}`,
    expiresSeconds !== undefined && `Expires=${new Date(nowMs + expiresSeconds * 1_000).toUTCString()}`,
    maxAgeSeconds !== undefined && `Max-Age=${maxAgeSeconds}`,
    domain && `Domain=${domain}`,
    `Path=${cookie.path ?? cookiePath(route)}`,
    (cookie.secure || client.usedTls(head)) && "Secure",
    "HttpOnly",
    !omitsSameSite && sameSite && `SameSite=${sameSite}`,
  ];
  return Field.of("Set-Cookie", parts.filter(Boolean).join("; "));
}

/** A browser would never send back a cookie whose path is a regular expression. */
function cookiePath({ path }: Route): string {
  if (path.type === "full-regex" || path.type === "grpc") return "/";
  return /^\/[^;*+?^$|\\()[\]{}]*$/.test(path.value) ? encodePath(path.value) : "/";
}

function mistakesNone(agent = ""): boolean {
  const oldSafari = agent.includes("Mac OS X 10_14") && agent.includes("Safari") && !agent.includes("Chrome");
  return oldSafari || OLD_CHROME_OR_IOS.test(agent);
}
