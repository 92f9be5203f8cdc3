import type { Route } from "../../model/route.ts";

/** An ACME challenge must stay on plain HTTP, because it is fetched before there is a certificate for the host. */
export function isAcmeChallenge({ path }: Route): boolean {
  return path.value.startsWith("/.well-known/acme-challenge");
}
