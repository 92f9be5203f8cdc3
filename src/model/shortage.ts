/** Codes of a failed connect that is not the other end's fault: this process has no descriptor, port or memory left. */
export const LOCAL_SHORTAGES: ReadonlySet<string> = new Set(["EMFILE", "ENFILE", "ENOBUFS", "ENOMEM", "EADDRNOTAVAIL"]);
