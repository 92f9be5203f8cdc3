import { describe, expect, test } from "bun:test";
import { join, relative } from "node:path";
import { parse } from "yaml";
import { formatDiagnostic } from "../../src/manifest/diagnostic.ts";
import { loadManifests } from "../../src/manifest/load.ts";
import { summarize } from "../../src/manifest/summary.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { hasPublishedManifests, publishedManifests } from "./published.ts";
import { CONTEXT, HELLO } from "./support.ts";

async function loadFolder(files, options) {
  using folder = tempFolder(files);
  const loaded = await loadManifests([folder.path], { ...CONTEXT, standalone: false, ...options });
  const lines = (list) => list.map((each) => formatDiagnostic({ ...each, file: relative(folder.path, each.file) }));
  const items = [...loaded.services.map(({ service }) => service), ...loaded.others].map((each) =>
    summarize(each, CONTEXT),
  );
  return { ...loaded, items, errors: lines(loaded.errors), warnings: lines(loaded.warnings) };
}

const load = (content, options) => loadFolder({ "a.yaml": content }, options);
const utf16 = (text) => Buffer.from(text, "utf16le");
const named = (revision) => HELLO.replace("      annotations:", `      name: ${revision}\n$&`);

function exported() {
  const object = parse(HELLO);
  const { spec } = object.spec.template;
  Object.assign(object.metadata, {
    namespace: "default",
    uid: "1",
    resourceVersion: "7",
    generation: 2,
    managedFields: [{}],
  });
  object.metadata.annotations = { "serving.knative.dev/creator": "admin" };
  object.spec.template.metadata.creationTimestamp = null;
  Object.assign(spec, { containerConcurrency: 0, timeoutSeconds: 300, enableServiceLinks: false });
  const readinessProbe = { successThreshold: 1, tcpSocket: { port: 0 } };
  Object.assign(spec.containers[0], { name: "user-container", resources: {}, readinessProbe });
  object.spec.traffic = [{ latestRevision: true, percent: 100 }];
  return { status: { url: "http://hello" }, ...object };
}

test.each([
  ["CRLF", HELLO.replaceAll("\n", "\r\n")],
  ["CR", HELLO.replaceAll("\n", "\r")],
  ["a byte order mark", `\uFEFF${HELLO}`],
  ["a byte order mark after a joined file", `kind: Namespace\napiVersion: v1\n---\n\uFEFF${HELLO}`],
  ["UTF-16", utf16(`\uFEFF${HELLO}`)],
  ["big-endian UTF-16", utf16(`\uFEFF${HELLO}`).swap16()],
  ["UTF-16 with no mark", utf16(HELLO)],
  ["empty documents", `---\n---\n# nothing\n---\n${HELLO}---\n`],
  ["other kinds", `apiVersion: v1\nkind: Service\nmetadata: {name: hello}\nspec: {ports: []}\n---\n${HELLO}`],
  ["a List", JSON.stringify({ apiVersion: "v1", kind: "List", items: [parse(HELLO)] })],
  ["JSON indented with tabs", JSON.stringify(parse(HELLO), null, "\t")],
  ["an export", JSON.stringify(exported())],
  ["unquoted numbers", HELLO.replace(/"(\d)"/g, "$1")],
  ["older spellings", HELLO.replace("min-scale", "minScale").replace("max-scale", "maxScale")],
  ["empty fields", HELLO.replace("  name: hello\n", "$&  labels:\n  annotations:\n")],
  [
    "anchors and merges",
    `apiVersion: v1\nkind: List\nshared: &shared {image: other, args: null}\nname: &name hello\nitems:\n-\n${HELLO.replace("name: hello", "name: *name").replace("          env:", "          <<: *shared\n$&").replace(/^/gm, "  ")}`,
  ],
])("a file with %s means the same", async (_, content) => {
  const [plain, variant] = await Promise.all([load(HELLO), load(content)]);
  expect(variant.errors).toEqual([]);
  expect(plain.items).toHaveLength(1);
  expect(JSON.stringify(variant.items)).toBe(JSON.stringify(plain.items));
});

test.each(["1.10", "0644", "yes", "off", "1e3", "2026-01-02", "1:30", "12345678901234567890"])(
  "the unquoted value %s stays as it was written",
  async (value) => {
    const { items } = await load(HELLO.replace(/value: .*/, `value: ${value}`));
    expect(items[0].revisionSpec.containers[0].env[0].value).toBe(value);
  },
);

test("a file mode is octal, as Kubernetes reads it", async () => {
  const mount =
    "          volumeMounts: [{name: a, mountPath: /a}]\n      volumes: [{name: a, secret: {secretName: a, defaultMode: 0440}}]\n";
  expect((await load(HELLO + mount)).items[0].revisionSpec.volumes[0].secret.defaultMode).toBe(0o440);
});

test("every mistake is listed at once, with its place and its fix", async () => {
  const broken = `${HELLO.replace('min-scale: "1"', "window: 60s0").replace("env:", "envs:")}          containerConcurrency: 1
      timeoutSeconds: "30"
  traffic:
    - percent: 90
`;
  const { errors, items } = await loadFolder({
    "a.yaml": broken,
    "b.yaml": HELLO,
    "c.yaml": `${HELLO}kind: Service\n`,
  });
  expect(errors).toEqual([
    'a.yaml:9:9: spec.template.metadata.annotations["autoscaling.knative.dev/window"]: "60s0" is not valid; write a duration from 6s to 1h in whole seconds, with its unit, such as "30s" or "1m30s"',
    'a.yaml:14:11: spec.template.spec.containers[0].envs: unknown field; did you mean "env"?',
    "a.yaml:17:11: spec.template.spec.containers[0].containerConcurrency: unknown field; check its indentation: it belongs in spec.template.spec",
    'a.yaml:18:7: spec.template.spec.timeoutSeconds: "30" is not valid; write a number without quotes',
    "a.yaml:19:3: spec.traffic: the percents sum to 90; make them sum to 100",
    'c.yaml:17:1: "kind" is set twice; remove one, or put "---" between two objects',
  ]);
  expect(items).not.toBeEmpty();
});

const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`).join("\n");

test.each([
  ["a tab", HELLO.replace("  name", "\tname"), /^a.yaml:4:1: .*tab/],
  ["a Markdown fence", `\`\`\`yaml\n${HELLO}\`\`\`\n`, /^a.yaml:1:1: .*Markdown/],
  ["a non-breaking space", HELLO.replace("kind: ", "kind:\u00a0"), /^a.yaml:2:5: .*non-breaking/],
  ["a merge conflict", HELLO.replace("  name", "<<<<<<< HEAD\n$&"), /^a.yaml:4:1: .*merge conflict/],
  ["an open quote", HELLO.replace('👋"', ""), /^a.yaml:1[67]:\d+: invalid YAML/],
  ["a tag", HELLO.replace(/value: .*/, "value: !secret x"), /^a.yaml:16:\d+: .*quotes/],
  ["Latin-1", Buffer.from(HELLO, "latin1"), /line 16 is not UTF-8/],
  ["plain text", "hello", /^a.yaml:1:1: this is not a Kubernetes object/],
  ["no kind", HELLO.replace("kind: Service\n", ""), /kind: is missing/],
  ["a misspelt kind", HELLO.replace("Service", "service"), /did you mean "Service"/],
  ["a misspelt group", HELLO.replace("serving.knative", "serving.kantive"), /write serving.knative.dev\/v1$/],
  ["the core apiVersion", HELLO.replace("serving.knative.dev/v1", "v1"), /write serving.knative.dev\/v1$/],
  ["an old version", HELLO.replace("/v1", "/v1alpha1"), /write serving.knative.dev\/v1$/],
  ["a terminal's escape", HELLO.replace("name: hello", 'name: "\\e[2J\\u202e"'), /"\\u001b\[2J\\u202e" is not valid/],
  ["an alias of itself", "apiVersion: v1\nkind: A\na: &a [*a]", /^a.yaml:3:8: no anchor "&a"/],
  ["aliases that multiply", `a0: &a0 [x]\n${laughs}`, /aliases expand to more than 16 MiB/],
  ["deep brackets", "[".repeat(1_000_000), /nested more than 100 levels/],
  ["deep lists", "- ".repeat(1_000_000), /nested more than 100 levels/],
  ["little but blank lines", "\n".repeat(1_000_001), /more than a million YAML tokens/],
  ["a document over 4 MiB", `---\n---\n${"#".repeat(4 * 2 ** 20)}`, /^a.yaml:2:1: this document is larger than 4 MiB/],
  ["over 64 MiB", "#".repeat(64 * 2 ** 20 + 1), /^a.yaml: is larger than 64 MiB/],
])("a file with %s is refused by name", async (_, content, message) => {
  expect((await load(content)).errors).toEqual([expect.stringMatching(message)]);
});

test("a flood of mistakes is cut short", async () => {
  const { errors } = await load(`[${"1,".repeat(1_005)}]`);
  expect(errors.slice(999)).toEqual([expect.stringMatching(/^a.yaml:1:2000: /), "a.yaml: 5 more are not listed"]);
});

test("two documents for one Service are kept in order", async () => {
  const { items, errors } = await load(`${named("hello-1")}---\n${named("hello-2")}`);
  expect([errors, items.map(({ revisionName }) => revisionName)]).toEqual([[], ["hello-1", "hello-2"]]);
});

test("an update may not change a named revision", async () => {
  const { errors } = await load(`${named("hello-1")}---\n${named("hello-1").replace("hello:1", "hello:2")}`);
  expect(errors).toEqual([expect.stringMatching(/^a.yaml:26:7: spec.template.metadata.name: .*new name/)]);
});

test("a folder is read in the order of names, without what is not a manifest", async () => {
  const other = HELLO.replace("name: hello", "name: other");
  const ignored = {
    ".a.yaml": "[",
    "a.yaml~": "[",
    "node_modules/a.yaml": "[",
    "package.json": "{}",
    "tsconfig.json": "{ // comment\n",
  };
  const { items, errors, warnings } = await loadFolder({
    "c.YML": HELLO,
    "b/a.yaml": other,
    "a.yaml": HELLO,
    ...ignored,
  });
  expect([errors, items.map(({ name }) => name)]).toEqual([[], ["hello", "other", "hello"]]);
  expect(warnings).toEqual([expect.stringMatching(/^c.YML:4:3: .*a.yaml defines this Service too/)]);
});

test("other YAML in a folder is skipped with a warning, unless it is named or may be a manifest", async () => {
  const files = { "a.yaml": HELLO, "compose.yaml": "services: {db: {image: db}}" };
  expect(await loadFolder(files)).toMatchObject({
    items: [{ name: "hello" }],
    errors: [],
    warnings: [expect.stringMatching(/^compose.yaml: is skipped/)],
  });
  expect((await load(HELLO.split("\n").slice(2).join("\n"))).errors).toHaveLength(2);
  using folder = tempFolder(files);
  const named = await loadManifests([join(folder.path, "compose.yaml")], { ...CONTEXT, standalone: false });
  expect(named.errors.map(({ field }) => field)).toEqual(["apiVersion", "kind"]);
});

test.each([
  ["[node server.js]", [/command\[0\]: "node server.js" is taken as one program's name/]],
  ["[app, --port=$PORT]", [/command\[1\]: .* write \$\(PORT\)/]],
  ["[app, --port, $(PORT), $PORTAL]", []],
  ['[sh, -c, "app --port $PORT"]', []],
  ["[/opt/My App/run]", []],
])("what only a shell would understand gets a warning: %s", async (command, expected) => {
  const { errors, warnings } = await load(`${HELLO}          command: ${command}\n`);
  expect([errors, warnings]).toEqual([[], expected.map((pattern) => expect.stringMatching(pattern))]);
});

test("a file that is named twice is read once, and a missing one is one line", async () => {
  using folder = tempFolder({ "a.yaml": HELLO });
  const paths = ["", "a.yaml", "missing.yaml"].map((name) => join(folder.path, name));
  const { services, errors } = await loadManifests(paths, { ...CONTEXT, standalone: false });
  expect(services.map(({ file }) => file)).toEqual([paths[1]]);
  expect(errors).toEqual([{ file: paths[2], message: "no such file or folder" }]);
});

test("standalone needs a command, and names what it cannot honour", async () => {
  expect((await load(HELLO, { standalone: true })).errors).toEqual([
    expect.stringMatching(/^a.yaml:13:11: .*command: is missing/),
  ]);
  const { errors, warnings } = await load(
    `${HELLO}          command: [app]\n          resources: {limits: {cpu: 1}}\n`,
    { standalone: true },
  );
  expect([errors, warnings]).toEqual([[], [expect.stringMatching(/resources: has no effect standalone/)]]);
});

test("a Deployment's annotations are checked too", async () => {
  const deployment = (timeout) =>
    `apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: a\n  annotations: {rouse.dev/scale: true, rouse.dev/timeout: ${timeout}}`;
  expect((await load(deployment("9s"))).items).toMatchObject([
    { scaled: true, settings: { timeouts: { requestMs: 9_000 } } },
  ]);
  expect((await load(deployment("9"))).errors).toEqual([expect.stringMatching(/^a.yaml:5:40: .*with its unit/)]);
});

describe("a workload's setting that a cluster would not carry out gets a warning", () => {
  const OPT_IN = { "rouse.dev/scale": "true" };
  const TIMEOUT = { "rouse.dev/timeout": "5s" };
  const LOSES_VOLUMES = { persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } };
  const statefulSet = (annotations, spec) =>
    JSON.stringify({ apiVersion: "apps/v1", kind: "StatefulSet", metadata: { name: "a", annotations }, spec });

  test.each([
    [TIMEOUT, {}, false, /rouse.dev\/timeout.*no effect without .*rouse.dev\/scale/],
    [{ "rouse.dev/scale": "false", "autoscaling.knative.dev/minScale": "1" }, {}, false, /minScale.*no effect without/],
    [{ ...OPT_IN, "autoscaling.knative.dev/initial-scale": "2" }, {}, true, /initial-scale.*use min-scale/],
    [OPT_IN, { template: { metadata: { annotations: { "rouse.dev/idle": "1" } } } }, true, /idle.*not a known/],
    [OPT_IN, { template: { metadata: { labels: TIMEOUT } } }, true, /labels.*timeout.*move it to metadata.annotations/],
    [OPT_IN, LOSES_VOLUMES, false, /whenScaled: .*delete its volumes.*Retain/],
  ])("%j %j", async (annotations, spec, scaled, warning) => {
    expect(await load(statefulSet(annotations, spec))).toMatchObject({
      errors: [],
      items: [{ scaled }],
      warnings: [expect.stringMatching(warning)],
    });
  });

  test.each([
    [{ ...OPT_IN, ...TIMEOUT }, {}],
    [{ "rouse.dev/scale": "false" }, LOSES_VOLUMES],
  ])("but not %j %j", async (annotations, spec) => {
    expect(await load(statefulSet(annotations, spec))).toMatchObject({ errors: [], warnings: [] });
  });
});

describe.skipIf(!hasPublishedManifests)("with the published manifests in TEST_MANIFESTS", () => {
  test("every Service in them passes", async () => {
    const files = publishedManifests();
    const { items, errors } = await loadFolder(Object.fromEntries(files));
    expect(errors).toEqual([]);
    expect(items).toHaveLength(files.flatMap(([, text]) => text.match(/^kind: Service/gm)).length);
  });
});

test("a second load reads only what changed, and finds what a first one would", async () => {
  const other = HELLO.replace("name: hello", "name: other");
  using folder = tempFolder({ "a.yaml": other, "b.yaml": HELLO });
  const again = (last) => loadManifests([folder.path], { ...CONTEXT, standalone: false }, last?.clean);
  const first = await again();
  await Bun.write(join(folder.path, "a.yaml"), other.replace("name: other", "name: renamed"));
  const second = await again(first);
  expect(second.services.map(({ service }) => service.metadata.name)).toEqual(["renamed", "hello"]);
  expect(second.services[1].service).toBe(first.services[1].service);

  await Bun.write(join(folder.path, "a.yaml"), HELLO);
  const third = await again(second);
  expect(third.warnings[0].message).toContain("defines this Service too");
  expect(third).toEqual(await again());
});

test.each(["DEPLOYMENT", "Deployment.", "Ｄｅｐｌｏｙｍｅｎｔ"])(
  "a workload with settings and the kind %s gets a warning",
  async (kind) => {
    const metadata = { name: "web", annotations: { "rouse.dev/scale": "true" } };
    const { warnings } = await load(JSON.stringify({ apiVersion: "apps/v1", kind, metadata }));
    expect(warnings).toEqual([expect.stringContaining('is skipped; did you mean "Deployment"?')]);
  },
);

test("a list with a mistyped kind gets a warning", async () => {
  const { warnings } = await load(JSON.stringify({ apiVersion: "v1", kind: "LIST", items: [] }));
  expect(warnings).toEqual([expect.stringContaining('"LIST" is skipped with all its items; write List')]);
});
