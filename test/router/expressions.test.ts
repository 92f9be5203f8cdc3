import { expect, test } from "bun:test";
import { RE2JS } from "re2js";
import { keyOf } from "../../src/model/object.ts";
import { PathExpression } from "../../src/model/routing/path-expression.ts";
import { forSeeds } from "../support/fuzz.ts";
import { ask, route, routerOf } from "./support.ts";

const expressionOf = (value) => PathExpression.of({ type: "regex", value, ignoreCase: true });
const pattern = (name, value, type = "regex") => ({ ...route(name, "a.test"), path: { type, value } });

test("an exact path comes first, then the longest of prefixes and expressions, as routes come and go", () => {
  const routes = [
    route("exact", "a.test", "=/a/1"),
    route("long-prefix", "a.test", "/a/123456"),
    pattern("digits", "/a/\\d+"),
    pattern("any", "/a/..+"),
    pattern("string", "/a/", "string-prefix"),
    route("prefix", "a.test", "/a"),
  ];
  const router = routerOf(...routes.toReversed());
  expect(
    ["/a/1", "/a/123456", "/a/12", "/A/12", "/a/xy", "/a/x", "/a"].map((path) => ask(router, "a.test", path)),
  ).toEqual(["exact", "long-prefix", "digits", "no-route", "any", "string", "prefix"]);
  const winners = routes.slice(1).map(({ source }) => {
    router.replace(keyOf(source), []);
    return ask(router, "a.test", "/a/123456");
  });
  expect(winners).toEqual(["digits", "any", "string", "prefix", "no-route"]);
});

test("of two routes with one expression, the older wins and the other is told", () => {
  const [older, newer] = [pattern("z", "/a.*"), { ...pattern("a", "/a.*"), createdAtMs: 1 }];
  const router = routerOf(newer, older);
  expect(ask(router, "a.test", "/ab")).toBe("z");
  expect(router.conflicts(keyOf(newer.source))).toMatchObject([{ winner: { name: "z" } }]);
});

test.each([[{ reserved: true }], [{ likeNginx: true }]])(
  "another namespace's costly expression for any host does not refuse the requests of a host with %j",
  (own) => {
    const path = { type: "regex", value: "/(.?){100}x" };
    const costly = { ...route("costly", "", "/", { namespace: "other", likeNginx: true }), path };
    const router = routerOf(costly, route("own", "a.test", "/", { fallback: true, ...own }));
    const answers = ["b.test", "a.test"].map((host) => ask(router, host, "/a".repeat(5000)));
    expect(answers).toEqual(["expression-limit", "own"]);
  },
);

test.each([
  ["/api(/|$)(.*)", true],
  ["/api/?(.*)$", true],
  ["/(|||)\\w+/x", false],
  ["/api/(v[0-9]+)/users/([^/]+)(/.*)?", false],
  ["/api/(v[0-9]+)/users/([^/]+)/(.*)", true],
  ["/(.*)/(.*)x", false],
  ["/\\w+\\w+$", false],
  ["/\\w+/?\\w+$", false],
  ["/(a|a)/(a|a)/x", false],
  ["/(\\d+)+$", false],
])("%s is left to JavaScript's engine: %p", (source, simple) => expect(expressionOf(source).cost === 1).toBe(simple));

test("whichever engine runs an expression, it finds what re2js finds", () => {
  const parts =
    "/ / / a B . \\. - (/|$) /? (.*) (.+) (/.*)? .* $ \\d+ ([^/]+) (a[0-9]*) [a-z-]+ (a|ab|) | ? [|(]".split(" ");
  forSeeds(400, (random) => {
    const source = `/${random.text(random.below(6), parts)}`;
    const expression = expressionOf(source);
    if (expression.problem !== undefined) return;
    const reference = RE2JS.compile(`(?is)^${source}`);
    const texts = (captures) => captures && Array.from(captures, (text) => text ?? "");
    for (let count = 0; count < 20; count++) {
      const path = `/${random.text(random.below(6), "//aAb1.-\n")}`;
      const found = expression.mayMatch(path) && expression.matches(path) ? expression.captures(path) : null;
      expect([source, path, texts(found)]).toEqual([source, path, texts(reference.exec(path))]);
    }
  });
});
