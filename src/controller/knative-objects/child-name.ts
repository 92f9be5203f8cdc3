import { createHash } from "node:crypto";

const LONGEST = 63;
const HASH_LENGTH = 32;

/** `parent + suffix`, shortened as Knative does when that is too long for a DNS label. */
export function childName(parent: string, suffix: string): string {
  if (parent.length + suffix.length <= LONGEST) return parent + suffix;
  const hash = createHash("md5").update(parent).digest("hex");
  return parent.slice(0, LONGEST - HASH_LENGTH - suffix.length) + hash + suffix;
}
