/** Text with facts about a request in it. The text is a character for each byte, as a request's head is. */
export type Template = (string | Variable)[];

export type Variable = { variable: RequestFact } | { variable: "header" | "cookie" | "parameter"; name: string };

export type RequestFact =
  | "method"
  | "scheme"
  /** In lower case, with no port. */
  | "host"
  /** The host and port as sent. */
  | "authority"
  /** The path and query as sent. */
  | "target"
  /** The target, escaped to be the value of a query parameter. */
  | "escaped-target"
  | "path"
  /** Without its question mark. */
  | "query"
  /** A question mark if there is a query. */
  | "query-mark"
  | "client-address";
