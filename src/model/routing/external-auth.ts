import type { Template } from "./template.ts";

/** A service that is asked before each request. Its 2xx admits the request. */
export interface ExternalAuth {
  url: AuthUrl;
  method: string;
  /** The `Host` of the call. */
  authority: Template;
  /** These replace the client's fields of the same names in the call. One whose value is empty is left out. */
  requestHeaders: [name: string, value: Template][];
  /** Whether an https service must have a certificate for its name, from a public authority or one in `NODE_EXTRA_CA_CERTS`. */
  verify: boolean;
  /** Where a client that the service answers with 401 is redirected to. */
  signIn?: Template;
  /** The fields of the service's answer that the workload gets. A client's own are always removed. */
  responseHeaders: string[];
  /** The client gets the service's cookies with an error too, and not only with a success or a redirect. */
  alwaysSetCookie: boolean;
}

export interface AuthUrl {
  /** Absent for the scheme of the request. */
  scheme?: "http" | "https";
  /** A name in lower case, or an IP address with no brackets. Absent for the host of the request. */
  host?: string;
  /** Absent for the scheme's default. */
  port?: number;
  /** The path and query. */
  target: Template;
}

/** The key of an auth service in `Route.authServices`. */
export function serverKey({ url: { scheme, host, port }, verify }: ExternalAuth): string {
  return `${scheme} ${host} ${port} ${verify}`;
}
