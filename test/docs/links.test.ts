import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const ROOT = join(import.meta.dir, "../..");
const read = (file) => readFileSync(join(ROOT, file), "utf8");
const find = (...patterns) => patterns.flatMap((glob) => [...new Bun.Glob(glob).scanSync({ cwd: ROOT, dot: true })]);

/** A page's links, and the anchors that GitHub gives its headings. */
function parse(markdown) {
  const links = [];
  const anchors = new Set();
  const addLink = (text, { href, src }) => {
    links.push(href ?? src);
    return text;
  };
  const heading = (text) => {
    const name = text
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-");
    let anchor = name;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${name}-${repeat}`;
    anchors.add(anchor);
    return "";
  };
  Bun.markdown.render(markdown, { link: addLink, image: addLink, heading });
  return { links, anchors };
}

const pages = new Map(find("*.md", "docs/**/*.md").map((file) => [file, parse(read(file))]));

/** Each relative link, with the file that it leads to as a path from the root. */
const links = [...pages].flatMap(([page, { links }]) =>
  links
    .filter((link) => !URL.canParse(link))
    .map((link) => {
      const [path, anchor] = link.split("#");
      return { page, file: path ? join(dirname(page), path) : page, anchor };
    }),
);

function isBroken({ file, anchor }) {
  return anchor === undefined ? !existsSync(join(ROOT, file)) : !pages.get(file)?.anchors.has(anchor);
}

test("links and headings are found in tables and with markup, but not in code", () => {
  const markdown =
    "# A `Gateway`'s [own](a.md) port\n## Up\n## Up\n\n| x |\n| - |\n| ![b](b.png) |\n\n```\n# [c](c.md)\n```";
  expect(parse(markdown)).toEqual({
    links: ["a.md", "b.png"],
    anchors: new Set(["a-gateways-own-port", "up", "up-1"]),
  });
});

test("every relative link in the manual leads to a file and a heading that exist", () => {
  expect(links).not.toBeEmpty();
  expect(links.filter(isBroken)).toEqual([]);
});

test("every page of the manual is in the README's table or the reference's", () => {
  const listed = links.filter(({ page }) => page.endsWith("README.md")).map(({ file }) => file);
  expect([...pages.keys()].filter((page) => page !== "README.md" && !listed.includes(page))).toEqual([]);
});

test("every page that a message, comment or script names exists", () => {
  const sources = find("Dockerfile", "{.ci,.github,bench,bin,chart,examples,routes,scripts,src,test,values}/**");
  const named = sources.flatMap((source) =>
    [...read(source).matchAll(/(docs\/[\w/-]+\.md)(?:#([\w-]+))?/g)].map(([, file, anchor]) => ({
      source,
      file,
      anchor,
    })),
  );
  expect(named).not.toBeEmpty();
  expect(named.filter(isBroken)).toEqual([]);
});
