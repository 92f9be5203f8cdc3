import { expect, test } from "bun:test";
import { redirectLocation, rewriteTarget } from "../../src/router/rewrite.ts";
import { route } from "./support.ts";

test.each([
  ["/foo/bar", "/foo", "/xyz", "/xyz/bar"],
  ["/foo/bar", "/foo/", "/xyz/", "/xyz/bar"],
  ["/foo", "/foo", "/xyz", "/xyz"],
  ["/foo/", "/foo", "/xyz", "/xyz/"],
  ["/foo/bar", "/foo", "", "/bar"],
  ["/foo", "/foo", "/", "/"],
  ["/foo/", "/foo", "/", "/"],
  ["/bar", "/", "/xyz", "/xyz/bar"],
  ["/foo/a%2fb?x=%2B/", "/foo", "/é", "/%C3%A9/a%2fb?x=%2B/"],
  ["/%c3%a9/a", "/é", "/e", "/e/a"],
])("%s under prefix %s, replaced by %j, is %s", (target, prefix, value, want) => {
  expect(rewriteTarget(route("a", "h", prefix), { type: "prefix", value }, target)).toBe(want);
});

test.each([
  [{}, "h:8080", "http://h:8080/a/b?q"],
  [{ scheme: "https" }, "h:8080", "https://h/a/b?q"],
  [{ scheme: "https", port: 8443 }, "[::1]:8080", "https://[::1]:8443/a/b?q"],
  [{ port: 80 }, "h:8080", "http://h/a/b?q"],
  [{ host: "other" }, "[::1]", "http://other/a/b?q"],
  [{ path: { type: "full", value: "/new" } }, "h", "http://h/new?q"],
  [{ path: { type: "prefix", value: "/new" } }, "h", "http://h/new/b?q"],
])("redirect %j from %s leads to %s", (redirect, host, want) => {
  expect(redirectLocation(route("a", "h", "/a"), redirect, { scheme: "http", host, target: "/a/b?q" })).toBe(want);
});
