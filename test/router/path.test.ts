import { expect, test } from "bun:test";
import { posix } from "node:path";
import { ask, request, route, routerOf } from "./support.ts";

const moves = { targets: [{ weight: 1, rewrite: { path: { type: "prefix", value: "/tenant" } } }] };
const router = routerOf(
  route("whole", "whole"),
  route("moved", "moved", "/", moves),
  route("only", "only", "/public"),
  route("root", "mixed"),
  route("public", "mixed", "/public"),
  route("admin", "mixed", "/admin"),
  route("secret", "mixed", "=/public/secret"),
  route("accent", "mixed", "/café au lait"),
  route("matrix", "mixed", "/m;v=1"),
);

test.each([
  ["whole", "/../a/..%2f\\;//", "whole"],
  ["moved", "/a/../b", "moved"],
  ["only", "/public/refs%2fheads%2fmain?x=%2B", "only"],
  ["only", "/public/a/../b", "only"],
  ["only", "/public/a?next=../../admin", "only"],
  ["only", "/public/..a/.b/100%25", "only"],
  ["only", "/admin/../public", "no-route"],
  ["only", "/public%2fa", "no-route"],
  ["mixed", "/@scope%2fpackage", "root"],
  ["mixed", "/public/a;jsessionid=1", "public"],
  ["mixed", "/public/a//b", "public"],
  ["mixed", "/public/http://example.com/a%20b", "public"],
  ["mixed", "/caf%C3%A9%20au%20lait/a", "accent"],
  ["mixed", "/caf%c3%a9%20au%20lait", "accent"],
  ["mixed", "/caf\xc3\xa9%20au%20lait", "accent"],
  ["mixed", "/m;v=1/a%2fb", "matrix"],
])("%s%s gives %s", (host, target, want) => expect(ask(router, host, target)).toBe(want));

test.each([
  ["only", "/public/../admin"],
  ["only", "/public/.."],
  ["only", "/public/%2e%2E/admin"],
  ["only", "/public/..%2fadmin"],
  ["only", "/public/..%5cadmin"],
  ["only", "/public/..\\admin"],
  ["only", "/public/..;x/admin"],
  ["only", "/public//../admin"],
  ["only", "/public/%252e%252e/admin"],
  ["only", "/public/a%2fb/../../admin"],
  ["only", "/public/..#"],
  ["only", "/public/..%00"],
  ["only", `/public/%${"25".repeat(100)}41`],
  ["moved", "/../other-tenant"],
  ["mixed", "/a/../admin"],
  ["mixed", "//admin"],
  ["mixed", "//host/admin"],
  ["mixed", "/./admin"],
  ["mixed", "/%61dmin"],
  ["mixed", "/admin%2fusers"],
  ["mixed", "/admin;x/users"],
  ["mixed", "/admin#x"],
  ["mixed", "/public/%73ecret"],
])("%s%s is refused", (host, target) => expect(ask(router, host, target)).toBe("ambiguous-path"));

test("a path over 8 KiB is refused only if it needs reading in several ways", () => {
  const long = `/public/${"a".repeat(8_184)}`;
  expect(ask(router, "only", `${long.slice(0, -3)}%41`)).toBe("only");
  expect(ask(router, "only", `${long}%41`)).toBe("ambiguous-path");
  expect(ask(router, "only", `${long}aaa?b=%41`)).toBe("only");
  expect(ask(router, "whole", `${long}%41`)).toBe("whole");
});

test("many routes and many readings do not multiply the work on headers and query", () => {
  const versions = ["1", "2", "3"].flatMap((value) => [
    route(`header-${value}`, "h", "/a", { headers: [["version", value]] }),
    route(`query-${value}`, "h", "/a", { query: [["version", value]] }),
  ]);
  const reads = { header: 0, target: 0 };
  const counted = {
    ...request("h"),
    header: () => void reads.header++,
    get target() {
      reads.target++;
      return "/a/b/%41;x//c\\d%2f?version=3";
    },
  };
  expect(routerOf(...versions).match(counted).source.name).toBe("query-3");
  expect(reads).toEqual({ header: 1, target: 2 });
});

test("no accepted path leads independent parsers to another route", () => {
  const pieces = ["/", "/", "/", "..", ".", "%2e", "%2f", "%5c", "\\", ";", "a", "public", "admin", "secret", "%25"];
  const readers = [
    (path) => URL.parse(path, "http://h")?.pathname,
    (path) => posix.normalize(path),
    (path) => posix.normalize(decodeURIComponent(path)),
    (path) => posix.normalize(decodeURIComponent(path.replace(/;[^/]*/g, "")).replaceAll("\\", "/")),
  ];
  const owner = (path) =>
    path === "/public/secret" ? "secret" : (/^\/(public|admin)(\/|$)/.exec(path)?.[1] ?? "root");
  let seed = 1;
  const next = (bound) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % bound;
  };
  let accepted = 0;
  const escapes = [];
  for (let round = 0; round < 20_000; round++) {
    const path = ["/", "/public/"][next(2)] + Array.from({ length: 1 + next(7) }, () => pieces[next(15)]).join("");
    const match = ask(router, "mixed", path);
    if (match === "ambiguous-path") continue;
    accepted++;
    if (readers.some((read) => owner(read(path) ?? path) !== match)) escapes.push(path);
  }
  expect(escapes).toEqual([]);
  expect(accepted).toBeGreaterThan(10_000);
});
