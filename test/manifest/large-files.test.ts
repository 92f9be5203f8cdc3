import { expect, test } from "bun:test";
import { join } from "node:path";
import { loadManifests } from "../../src/manifest/load.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { CONTEXT, HELLO } from "./support.ts";

const named = (name) => HELLO.replace("name: hello", `name: ${name}`);
const LINES = HELLO.split("\n").length;

/** Saves one file again and again. Each load says which Services it had to parse. */
function editing(folder) {
  let clean;
  return async (...documents) => {
    if (documents.length > 0) await Bun.write(join(folder.path, "all.yaml"), documents.join("---\n"));
    const parsed = [];
    const prepare = ({ metadata }) => parsed.push(metadata.name);
    const loaded = await loadManifests([folder.path], { ...CONTEXT, standalone: false, prepare }, clean);
    clean = loaded.clean;
    return { ...loaded, parsed, names: loaded.services.map(({ service }) => service.metadata.name) };
  };
}

test("an edit parses only its own document, also after a mistake, and messages keep their lines", async () => {
  using folder = tempFolder();
  const save = editing(folder);
  const warned = named("c").replace('"5"', "5");
  await save(named("a"), named("b"), warned);
  expect(await save()).toMatchObject({ parsed: [], names: ["a", "b", "c"], warnings: [{ line: 2 * LINES + 10 }] });
  expect(await save(named("a"), named("B"), named("d"), warned)).toMatchObject({
    parsed: ["d"],
    errors: [{ line: LINES + 4, column: 3, field: "metadata.name" }],
    warnings: [{ line: 3 * LINES + 10 }],
  });
  expect(await save(named("a"), named("e"), named("d"), warned)).toMatchObject({
    parsed: ["e"],
    names: ["a", "e", "d", "c"],
    errors: [],
  });
});

test("a file may be larger than any one document", async () => {
  using folder = tempFolder();
  const padded = (name) => `${named(name)}#${"x".repeat(3 * 2 ** 20)}\n`;
  expect(await editing(folder)(padded("a"), padded("b"))).toMatchObject({ names: ["a", "b"], errors: [] });
});

test("the documents of a file share its limit on aliases", async () => {
  using folder = tempFolder();
  const wide = `apiVersion: v1\nkind: A\na: &a ${"x".repeat(10_000)}\nb: [${"*a,".repeat(1_000)}]\n`;
  const { errors } = await editing(folder)(wide, wide, wide);
  expect(errors).toMatchObject([{ line: 9, message: expect.stringContaining("aliases expand") }]);
});

test("a directive stays with the document after it", async () => {
  using folder = tempFolder();
  const loaded = await editing(folder)(`${named("a")}...\n%YAML 1.1\n`, named("b"));
  expect(loaded).toMatchObject({ names: ["a", "b"], errors: [] });
});
