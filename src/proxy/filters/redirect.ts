import type { Route, Target } from "../../model/routing/route.ts";
import { redirectLocation } from "../../router/rewrite.ts";
import type { Filter } from "./filter.ts";

export function redirect({ redirect, substitution }: Target, route: Route): Filter | undefined {
  if (redirect === undefined || substitution !== undefined) return undefined;
  return {
    onRequest({ head, client }) {
      const scheme = client.usedTls(head) ? "https" : "http";
      // If a proxy in front has ended the client's TLS, the client knows that proxy's port and not the listener's.
      const port = client.port?.protocol === scheme ? client.port.port : undefined;
      const location = redirectLocation(route, redirect, { scheme, host: head.authority, target: head.target, port });
      return { kind: "reply", status: redirect.status, headers: [["Location", location]], text: "" };
    },
  };
}
