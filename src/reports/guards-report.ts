import type { AuthUrl } from "../model/routing/external-auth.ts";
import type { ClientLimits, Guards } from "../model/routing/guards.ts";

/** One object's guards as the admin API shows them: with no user, no hash, and no path or query of a URL, which may hold a key. */
export interface GuardsReport extends Pick<Guards, "allowSources" | "denySources" | "satisfyAny" | "maxBodyBytes"> {
  source: { kind: string; namespace: string; name: string };
  clientCertificate?: { ca: string[]; optional: boolean };
  basicAuth?: { secret: string; users: number };
  externalAuth?: { server: string };
  limits?: ClientLimits;
}

export function reportGuards({ clientValidation, ...guards }: Guards): GuardsReport {
  const { source, allowSources, denySources, basicAuth, externalAuth, satisfyAny, limits, maxBodyBytes } = guards;
  return {
    source,
    clientCertificate: clientValidation && { ca: clientValidation.references, optional: clientValidation.optional },
    allowSources,
    denySources,
    basicAuth: basicAuth && { secret: basicAuth.secret, users: basicAuth.users.length },
    externalAuth: externalAuth && { server: serverOf(externalAuth.url) },
    satisfyAny,
    limits,
    maxBodyBytes,
  };
}

function serverOf({ scheme, host = "$host", port }: AuthUrl): string {
  return `${scheme ?? "$scheme"}://${host.includes(":") ? `[${host}]` : host}${port === undefined ? "" : `:${port}`}`;
}
