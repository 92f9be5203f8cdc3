import { expect, test } from "bun:test";
import { Field } from "../../src/http/field.ts";
import { firstHopFields } from "../../src/proxy/downstream/first-hop.ts";
import { forwardingHeaders, readForwarded } from "../../src/proxy/downstream/forwarded.ts";

test.each(["192.0.2.1", "2001:db8::1", "fe80::1%eth0", ""])(
  "a direct client at %p is described as it would be after a proxy that said nothing",
  (peer) => {
    for (const authority of ["app.example.com", "[2001:db8::2]:8080", ""]) {
      for (const scheme of ["http", "https"]) {
        const headers = [...forwardingHeaders(readForwarded([]), peer, authority, scheme), ["Via", "1.0 rouse"]];
        const head = { authority, secure: scheme === "https", version: "1.0" };
        expect(firstHopFields(peer, head)).toEqual(Field.list(headers));
      }
    }
  },
);
