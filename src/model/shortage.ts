/** The codes of a failure to connect that is this process's own: it has no descriptor, port or memory left. */
export const LOCAL_SHORTAGES: ReadonlySet<string> = new Set(["EMFILE", "ENFILE", "ENOBUFS", "ENOMEM", "EADDRNOTAVAIL"]);
