import { quote } from "../../../../manifest/findings.ts";
import type { PolicyPart } from "../../../policy/reading.ts";
import type { NginxReader } from "../reader.ts";

const METHODS = "GET, PUT, POST, DELETE, PATCH, OPTIONS";
const HEADERS =
  "DNT,Keep-Alive,User-Agent,X-Requested-With,If-Modified-Since,Cache-Control,Content-Type,Range,Authorization";
const MAX_AGE_SECONDS = 1_728_000;
const ORIGIN = /^(\*|null|[a-z][a-z0-9+.-]*:\/\/(\*\.)?[a-z0-9.-]*(:\d+)?)$/;

export function nginxCors(reader: NginxReader): PolicyPart {
  const settings = {
    origins: originsOf(reader),
    credentials: reader.flag("cors-allow-credentials") ?? true,
    methods: listOf(reader, "cors-allow-methods", /^[A-Za-z, ]+$/) ?? METHODS,
    headers: listOf(reader, "cors-allow-headers", /^[\w, -]+$/) ?? HEADERS,
    exposedHeaders: listOf(reader, "cors-expose-headers", /^[\w*, -]+$/),
    maxAgeSeconds: reader.integer("cors-max-age") ?? MAX_AGE_SECONDS,
    likeNginx: true,
  };
  return reader.flag("enable-cors") ? { cors: settings } : {};
}

/** ingress-nginx allows every origin if the list has a stray character. Here a mistake never widens the list. */
function originsOf(reader: NginxReader): string[] {
  const entries = (reader.text("cors-allow-origin") ?? "*")
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  const invalid = entries.filter((entry) => !ORIGIN.test(entry));
  if (invalid.length > 0) {
    const how = "write each as scheme://host or scheme://host:port, with no path";
    reader.differs("cors-allow-origin", `${invalid.map(quote).join(", ")} is no origin and allows nobody; ${how}`);
  }
  return entries.includes("*") ? ["*"] : entries.filter((entry) => ORIGIN.test(entry));
}

/** A list that was written on several lines is sent on one. */
function listOf(reader: NginxReader, name: string, grammar: RegExp): string | undefined {
  const text = reader.text(name)?.replace(/\s+/g, " ");
  return text === undefined || grammar.test(text) ? text : reader.invalid(name, "names with commas between them");
}
