import { Field, Name } from "../../http/field.ts";
import type { RequestHead } from "../../http/head.ts";
import { forParameter } from "./forwarded.ts";

export function viaOf(version: RequestHead["version"]): string {
  return `${version} rouse`;
}

/**
 * The forwarding fields of a request that no trusted proxy has described. They say what `forwardingHeaders` would, at a
 * fraction of its cost, which every new connection pays.
 */
export function firstHopFields(peer: string, { authority, secure, version }: RequestHead): Field[] {
  const scheme = secure ? "https" : "http";
  const hostLine = authority && `X-Forwarded-Host: ${authority}\r\n`;
  const hostParameter = authority && `;host="${authority}"`;
  const element = `${forParameter(peer || "unknown")}${hostParameter};proto=${scheme}`;
  const via = viaOf(version);
  const bytes = Buffer.from(
    `X-Forwarded-For: ${peer}\r\n${hostLine}X-Forwarded-Proto: ${scheme}\r\nForwarded: ${element}\r\nVia: ${via}\r\n`,
    "latin1",
  );
  const fields: Field[] = [];
  addLine(fields, bytes, Name.XForwardedFor, "X-Forwarded-For", peer);
  if (authority !== "") addLine(fields, bytes, Name.XForwardedHost, "X-Forwarded-Host", authority);
  addLine(fields, bytes, Name.XForwardedProto, "X-Forwarded-Proto", scheme);
  addLine(fields, bytes, Name.Forwarded, "Forwarded", element);
  addLine(fields, bytes, Name.Other, "Via", via);
  return fields;
}

/** Adds the field whose line in `bytes` follows that of the last one. */
function addLine(fields: Field[], bytes: Buffer, id: Name, name: string, value: string): void {
  const start = fields.length === 0 ? 0 : (fields[fields.length - 1] as Field).valueEnd + 2;
  const nameEnd = start + name.length;
  fields.push(new Field(id, bytes, start, nameEnd, nameEnd + 2, nameEnd + 2 + value.length));
}
