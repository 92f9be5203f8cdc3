/** A mistake that the user can fix. It is printed as its message, without a stack trace. */
export class UserError extends Error {}

/** A mistake in the command line that is found after parsing. It has its own exit status. */
export class UsageError extends UserError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Codes of a failed connect that is not the other end's fault: this process has no descriptor, port or memory left. */
export const LOCAL_SHORTAGES: ReadonlySet<string> = new Set(["EMFILE", "ENFILE", "ENOBUFS", "ENOMEM", "EADDRNOTAVAIL"]);
