import type { Template } from "./template.ts";

/** Keeps a client with one instance while that serves. A cookie keeps it with one side of a split too. */
export type Affinity = CookieAffinity | { by: "hash"; key: Template };

export interface CookieAffinity {
  by: "cookie";
  name: string;
  /** If absent, the route's own path. */
  path?: string;
  domain?: string;
  expiresSeconds?: number;
  maxAgeSeconds?: number;
  /** A client that uses HTTPS gets a `Secure` cookie even without this. */
  secure?: boolean;
  sameSite?: "None" | "Lax" | "Strict";
  /** Leaves `SameSite=None` out for the old browsers that would drop such a cookie. */
  conditionalSameSite?: boolean;
  /** A new instance takes its share of the clients from the others. */
  rebalance?: boolean;
}
