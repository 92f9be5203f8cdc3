import { Field, Name } from "../../../../http/field.ts";
import { isGrpc, type RequestHead } from "../../../../http/head.ts";
import { NameSet } from "../../../../http/name-set.ts";
import type { ExternalAuth } from "../../../../model/routing/external-auth.ts";
import { DEPTH, DEPTH_NAME } from "../../../auth-services/depth.ts";
import type { FilteredRequest } from "../../filter.ts";
import { compileTemplate, compileUrl } from "../../template.ts";
import { CallFields } from "./call-fields.ts";

/** An auth service may be guarded by a second one, but that one not by a third. */
const DEPTH_FIELDS = [Field.of(DEPTH, "1"), Field.of(DEPTH, "2")];
const NO_BODY = Field.of("Content-Length", "0");

/** The result makes the head of the call for a request, or nothing if the calls have gone round in a loop. */
export function compileCallHead(auth: ExternalAuth): (request: FilteredRequest) => RequestHead | undefined {
  const { method, url, requestHeaders } = auth;
  const readTarget = compileUrl(url.target);
  const readAuthority = compileTemplate(auth.authority);
  const ownFields = new CallFields(requestHeaders);
  const replaced = new NameSet(requestHeaders.map(([name]) => name));
  return (request) => {
    const { head } = request;
    const fields: Field[] = [];
    let depth = 0;
    for (const field of head.fields) {
      if (field.hasName(DEPTH_NAME)) depth = Math.max(depth, field.valueAsLength());
      else if (suitsCall(field, head) && !replaced.has(field)) fields.push(field);
    }
    const depthField = DEPTH_FIELDS[depth];
    if (depthField === undefined) return undefined;
    ownFields.addTo(fields, request);
    fields.push(depthField);
    if (method !== "GET" && method !== "HEAD") fields.push(NO_BODY);
    // With its properties in the same order as a decoder's, the head has the shape that the request path is compiled for.
    return {
      // The encoder joins the cookies that an HTTP/2 client has split.
      version: head.version,
      method,
      target: readTarget(request),
      authority: readAuthority(request),
      secure: url.scheme === undefined ? head.secure : url.scheme === "https",
      acceptsTrailers: false,
      fields,
      bodyLength: 0,
      upgrade: undefined,
    };
  };
}

function suitsCall({ id }: Field, head: RequestHead): boolean {
  // A server that takes the call for gRPC answers 200 even for an error, and that would admit the request.
  if (id === Name.ContentType) return !isGrpc(head);
  // The call has no body. `Forwarded` begins with whatever the client told a trusted proxy.
  return (
    id !== Name.Host && id !== Name.ContentLength && id !== Name.Expect && id !== Name.Trailer && id !== Name.Forwarded
  );
}
