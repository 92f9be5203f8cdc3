import { hash as digest, timingSafeEqual } from "node:crypto";
import md5Crypt from "apache-md5";
import desCrypt from "unix-crypt-td-js";
import { type Scheme, schemeOf } from "../../model/routing/password-hash.ts";
import { shaCrypt } from "./sha-crypt.ts";

/** bcrypt reads no more than this. Bun would hash a longer password first, which htpasswd does not. */
const BCRYPT_BYTES = 72;
const SHA1_BYTES = 20;

const VERIFIERS: Record<Scheme, (password: Buffer, hash: string) => boolean> = {
  bcrypt: (password, hash) => Bun.password.verifySync(password.subarray(0, BCRYPT_BYTES), hash),
  md5: (password, hash) => isSame(md5Crypt(password.toString("latin1"), hash), hash),
  "sha-crypt": (password, hash) => isSame(shaCrypt(password, hash), hash),
  des: (password, hash) => isSame(desCrypt([...password], hash.slice(0, 2)), hash),
  plain: (password, hash) => isSame(`{PLAIN}${password.toString("latin1")}`, hash),
  sha1(password, hash) {
    const stored = Buffer.from(hash.slice(hash.indexOf("}") + 1), "base64");
    const salted = Buffer.concat([password, stored.subarray(SHA1_BYTES)]);
    return isSame(digest("sha1", salted, "hex"), stored.toString("hex", 0, SHA1_BYTES));
  },
};

/** Both strings hold one character a byte. This may take seconds, so only the worker calls it. */
export function verifyPassword(password: string, hash: string): boolean {
  const scheme = schemeOf(hash);
  return scheme !== undefined && VERIFIERS[scheme](Buffer.from(password, "latin1"), hash);
}

function isSame(one: string, other: string): boolean {
  return timingSafeEqual(digest("sha256", one, "buffer"), digest("sha256", other, "buffer"));
}
