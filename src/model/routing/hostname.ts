// Hostnames as routes and listeners have them: a name, `*.suffix`, or `ANY_HOST`. The `*` stands for one or more labels.
// In the names within a certificate it stands for exactly one, so those are compared by `namesHost`.

/** An object that names this host for its certificate offers it as the default. */
export const ANY_HOST = "";

/** Names are compared in lower case, and a final dot makes no other host. */
export function canonicalHost(name: string): string {
  return name.toLowerCase().replace(/\.$/, "");
}

/** Whether `pattern` matches every name that `host` does. */
export function covers(pattern: string, host: string): boolean {
  return pattern === ANY_HOST || pattern === host || (pattern.startsWith("*.") && host.endsWith(pattern.slice(1)));
}

/** The host and each wildcard that covers it, the most specific first. These are the keys to look it up by. */
export function hostAndWildcards(host: string): string[] {
  const names = host === ANY_HOST ? [] : [host];
  for (let dot = host.indexOf("."); dot >= 0; dot = host.indexOf(".", dot + 1)) names.push(`*${host.slice(dot)}`);
  return names;
}

/** Every pattern that covers the host, the most specific first. */
export function patternsCovering(host: string): string[] {
  return [...hostAndWildcards(host), ANY_HOST];
}
