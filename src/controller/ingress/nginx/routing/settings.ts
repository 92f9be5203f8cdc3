import { quote } from "../../../../manifest/findings.ts";
import { allowedHosts } from "../../../routing/hosts.ts";
import type { NginxReader } from "../reader.ts";
import { readAliases } from "./host-settings.ts";
import { type Rewrites, readRewrites } from "./rewrites.ts";

/** What an Ingress's annotations say of its paths and redirects. */
export interface NginxRouting {
  /** For what depends on the host or the path. Whatever is wrong with the annotations has been reported by now. */
  reader: NginxReader;
  rewrites: Rewrites;
  appRoot?: string;
  httpsRedirect: "always" | "with-tls" | "never";
  keepsFinalSlash: boolean;
}

export function readRouting(reader: NginxReader, httpsRedirect: boolean | undefined): NginxRouting {
  // These three are used for each host and path, but mistakes in them must be reported now.
  reader.flag("use-regex");
  reader.flag("from-to-www-redirect");
  reader.markRead("default-backend");
  const { names, others, excess } = readAliases(reader);
  if (others.length > 0) {
    reader.differs("server-alias", `${others.map(quote).join(", ")} is left out; write a name, or *. and a name`);
  }
  if (excess > 0) {
    reader.differs(
      "server-alias",
      `the last ${excess} names are left out, as each needs a copy of the host's paths; use a wildcard`,
    );
  }
  reader.problems.push(...allowedHosts(reader.view, reader.source.namespace, names).reserved);
  const forced = reader.flag("force-ssl-redirect") || httpsRedirect;
  const withTls = reader.flag("ssl-redirect") ?? httpsRedirect ?? true;
  return {
    reader,
    rewrites: readRewrites(reader),
    appRoot: readAppRoot(reader),
    httpsRedirect: forced ? "always" : withTls ? "with-tls" : "never",
    keepsFinalSlash: reader.flag("preserve-trailing-slash") ?? httpsRedirect === true,
  };
}

function readAppRoot(reader: NginxReader): string | undefined {
  const path = reader.text("app-root");
  if (path === undefined || /^\/[^\s\p{Cc}$]+$/u.test(path)) return path;
  return reader.invalid("app-root", "a path below /, with no variables");
}
