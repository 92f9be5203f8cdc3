import { expect, test } from "bun:test";
import { Field } from "../../src/http/field.ts";
import { isProtected, isRefusedEdit } from "../../src/http/protected-fields.ts";

const FRAMING = "Connection Content-Length HOST keep-alive Proxy-Connection TE Transfer-Encoding Upgrade".split(" ");

test.each([
  ...FRAMING.map((name) => [name, "refused"]),
  ["HTTP2-Settings", "skipped"],
  ["Rouse-Peer-Handoff", "skipped"],
  ["Hosts", "made"],
  ["T", "made"],
  ["Trailer", "made"],
  ["X-Forwarded-For", "made"],
])("a route's edit of %s is %s", (name, outcome) => {
  expect([isProtected(Field.of(name, "").id), isRefusedEdit(name)]).toEqual([
    outcome !== "made",
    outcome === "refused",
  ]);
});
