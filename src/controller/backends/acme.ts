import type { Route } from "../../model/route.ts";

/** A certificate authority asks for such a path over plain HTTP, before there is a certificate for the host. */
export function isAcmeChallenge({ path }: Route): boolean {
  return path.value.startsWith("/.well-known/acme-challenge");
}
