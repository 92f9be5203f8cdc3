/**
 * Error codes that mean this process has no descriptor, port or memory left, so a failed connect is not the peer's
 * fault.
 */
export const LOCAL_SHORTAGES: ReadonlySet<string> = new Set(["EMFILE", "ENFILE", "ENOBUFS", "ENOMEM", "EADDRNOTAVAIL"]);
