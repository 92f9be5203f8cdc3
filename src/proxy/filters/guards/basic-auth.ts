import type { Field } from "../../../http/field.ts";
import { keyOf } from "../../../model/object.ts";
import type { BasicAuth, Guards } from "../../../model/routing/guards.ts";
import type { Route, Target } from "../../../model/routing/route.ts";
import { memoized } from "../../../model/util/memoized.ts";
import type { Filter, Refusal } from "../filter.ts";
import type { FilterContext } from "../filter-context.ts";
import { clientKey } from "./client-limits.ts";

const CHECK_TIMEOUT_MS = 10_000;
/** Some hashes take longer the longer the password is. This is room for a name and for the 255 bytes of htpasswd. */
const CREDENTIALS = /^basic +([+/A-Za-z\d]{1,700}={0,2})$/i;

/** The routes of one object share a table, which may be large. */
const tableOf = memoized((users: BasicAuth["users"]) => new Map(users));

/** RFC 7617. */
export function basicAuth({ source, basicAuth }: Guards, { passwords }: FilterContext): Filter | undefined {
  if (basicAuth === undefined) return undefined;
  const { users, realm } = basicAuth;
  const hashes = tableOf(users);
  const refusal: Refusal = {
    kind: "refuse",
    cause: "bad-credentials",
    headers: [["WWW-Authenticate", challenge(realm)]],
  };
  return {
    onRequest({ head, client, address }) {
      const encoded = CREDENTIALS.exec(head.fields.find(isAuthorization)?.value ?? "")?.[1];
      const credentials = Buffer.from(encoded ?? "", "base64").toString("latin1");
      const colon = credentials.indexOf(":");
      const user = credentials.slice(0, colon);
      // An unknown user's password is checked too, or the time that a refusal takes would tell who the users are.
      const hash = hashes.get(user) ?? users[0]?.[1];
      if (colon < 0 || hash === undefined) return refusal;
      const login = { user, password: credentials.slice(colon + 1), hash };
      // Many people may share an address, so guesses at one user's password must not hold up the others there.
      const result = passwords.check(login, () => [keyOf(source), clientKey(client.ipOf(address)), user]);
      const verdictOf = (matches: boolean): Refusal | undefined => (matches && hashes.has(user) ? undefined : refusal);
      if (typeof result === "boolean") return verdictOf(result);
      return {
        kind: "wait",
        start: (waiter) =>
          void result.matches.then(
            (matches) => waiter.decided(verdictOf(matches)),
            (error) => waiter.failed(error),
          ),
        timeoutMs: CHECK_TIMEOUT_MS,
        timeoutCause: "password-timeout",
        cancel: result.cancel,
      };
    },
  };
}

/** The workload does not get the password. It is removed only after the last guard, since several may need it. */
export function removePassword(target: Target, { policy }: Route): Filter | undefined {
  const all = [...(policy?.guards ?? []), ...(target.guards ?? [])];
  // If an auth service may set the field, the client's is gone already, and the service's must stay.
  const replaced = all.flatMap(({ externalAuth }) => externalAuth?.responseHeaders ?? []);
  if (!all.some(({ basicAuth }) => basicAuth) || replaced.some((name) => /^authorization$/i.test(name)))
    return undefined;
  return {
    onRequest({ head }): undefined {
      head.fields = head.fields.filter((field) => !isAuthorization(field));
    },
  };
}

function isAuthorization(field: Field): boolean {
  return field.hasName("authorization");
}

function challenge(realm: string): string {
  const quoted = realm.replace(/\p{Cc}+/gu, " ").replace(/["\\]/g, "\\$&");
  return `Basic realm="${Buffer.from(quoted).toString("latin1")}"`;
}
