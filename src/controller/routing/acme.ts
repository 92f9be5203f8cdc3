import type { Route } from "../../model/routing/route.ts";

/** An ACME challenge must stay on plain HTTP, because it is fetched before there is a certificate for the host. */
export function isAcmeChallenge({ path }: Route): boolean {
  return isAcmePath(path.value);
}

export function isAcmePath(path: string): boolean {
  return path.startsWith("/.well-known/acme-challenge");
}
