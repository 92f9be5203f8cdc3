import type { ObjectRef } from "../object.ts";
import type { ClientValidation } from "./client-validation.ts";
import type { ExternalAuth } from "./external-auth.ts";

/** One object's reasons to refuse a request. They are checked before the queue, so a refused request wakes nothing. */
export interface Guards {
  /** The object that asked for them. All its routes share one count towards a limit. */
  source: ObjectRef;
  /** A Gateway's, for the routes of its HTTPS listeners. */
  clientValidation?: ClientValidation;
  /** Addresses and CIDR ranges. A client must be in the first list, if there is one, and not in the second. */
  allowSources?: string[];
  denySources?: string[];
  basicAuth?: BasicAuth;
  externalAuth?: ExternalAuth;
  /** Passing one of the allow list, basic auth and external auth is enough. */
  satisfyAny?: boolean;
  /** A route for ACME challenges asks for no password or sign-in, as in ingress-nginx. */
  openToAcme?: boolean;
  /** On such a route, the headers that the auth service would set. A client may not send them there either. */
  removedHeaders?: string[];
  limits?: ClientLimits;
  maxBodyBytes?: number;
}

export interface BasicAuth {
  realm: string;
  /** The name of the Secret that the users come from. */
  secret: string;
  /** Each user's password hash, as an htpasswd file has it. Both strings hold one character a byte. */
  users: [name: string, hash: string][];
}

/** What one client address may ask of one replica. */
export interface ClientLimits {
  rates: RateLimit[];
  /** How many of its requests may be open at once. */
  openRequests?: number;
  /** Addresses and CIDR ranges that have no limits. */
  exempt?: string[];
  /** The status of a refusal, if it is not 429. */
  status?: number;
}

export interface RateLimit {
  requests: number;
  periodMs: number;
  /** How many requests may come at once. */
  burst: number;
}
