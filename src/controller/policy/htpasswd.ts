import { quote } from "../../manifest/findings.ts";
import type { Secret } from "../../model/object.ts";
import type { View } from "../../model/plan.ts";
import type { BasicAuth } from "../../model/routing/guards.ts";
import { hashFault } from "../../model/routing/password-hash.ts";

/** `file` is an htpasswd file under the key `auth`. In a `map`, each key is a user and its value the hash. */
type Layout = "file" | "map";

interface Passwords {
  /** Absent if nobody could sign in. */
  users?: BasicAuth["users"];
  /** Why there are no users, or which entries are left out. It names no password and no hash. */
  fault?: string;
}

interface Entry {
  where: string;
  user: string;
  hash: string;
}

const ADVICE = "make the entries with htpasswd -B";
/** A cache, so that planning again neither parses a large file nor gives the routes a new list of users. */
const parsed = { file: new WeakMap<Secret, Passwords>(), map: new WeakMap<Secret, Passwords>() };

export function readPasswords(view: View, namespace: string, name: string, layout: Layout): Passwords {
  const title = `Secret ${namespace}/${name}`;
  const secret = view.get<Secret>("Secret", namespace, name);
  if (secret === undefined) return { fault: `${title} does not exist, or Rouse may not read it` };
  return parsed[layout].getOrInsertComputed(secret, () => parse(title, secret, layout));
}

function parse(title: string, { data = {} }: Secret, layout: Layout): Passwords {
  if (layout === "file" && data.auth === undefined) {
    return { fault: `${title} has no key "auth"; put the htpasswd file under that key` };
  }
  const entries =
    layout === "file"
      ? entriesOf(decode(data.auth ?? ""))
      : Object.entries(data).map(([user, hash]) => ({ where: `key ${quote(user)}`, user, hash: decode(hash).trim() }));
  const hashes = new Map<string, string | undefined>();
  const faults: string[] = [];
  for (const { where, user, hash } of entries) {
    const fault = hashFault(hash);
    if (fault) faults.push(`${where} ${fault}`);
    // A user's first entry counts, as in nginx, even if it is one that locks the user out.
    if (!hashes.has(user)) hashes.set(user, fault ? undefined : hash);
  }
  const users = [...hashes].filter((entry): entry is [string, string] => entry[1] !== undefined);
  const first = faults.length > 1 ? `${faults[0]}, and ${faults.length - 1} more cannot be used` : faults[0];
  if (users.length === 0)
    return { fault: `${title} has no user who can sign in: ${first ?? "it is empty"}; ${ADVICE}` };
  return { users, fault: first && `${title} has users who cannot sign in: ${first}; ${ADVICE}` };
}

/** Each line is `USER:HASH`, and may go on with `:COMMENT`. */
function entriesOf(file: string): Entry[] {
  return file.split(/\r\n?|\n/).flatMap((line, index) => {
    const [user = "", hash = ""] = line.replace(/^[ \t]+/, "").split(":");
    const isBlank = user.startsWith("#") || line.trim() === "";
    return isBlank ? [] : { where: `line ${index + 1}`, user, hash: hash.trimEnd() };
  });
}

/** One character a byte, as credentials arrive. Windows PowerShell saves a file as UTF-16, which becomes UTF-8 here. */
function decode(base64: string): string {
  const bytes = Buffer.from(base64, "base64");
  const utf8 = bytes[0] === 0xff && bytes[1] === 0xfe ? Buffer.from(bytes.toString("utf16le")) : bytes;
  return utf8.toString("latin1").replace(/^\xef\xbb\xbf/, "");
}
