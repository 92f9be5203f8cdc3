// Reads the files of `rouse install --values`, and merges them as Helm would.

import { type Diagnostic, formatDiagnostic } from "../../../manifest/diagnostic.ts";
import { describeFailure, readText } from "../../../manifest/files/read.ts";
import { childOf, nearest, plainValue, type Tree } from "../../../manifest/files/tree.ts";
import { parseDocuments } from "../../../manifest/files/yaml.ts";
import { Field, type FieldPath, type Finding, formatPath } from "../../../manifest/findings.ts";
import { checkShape } from "../../../manifest/schema/shape.ts";
import { didYouMean } from "../../../manifest/suggest.ts";
import { UsageError } from "../../../model/util/errors.ts";
import { isMapping } from "../../../model/util/mapping.ts";
import { conflicts } from "./conflicts.ts";
import { VALUES_SCHEMA } from "./schema.ts";
import { type ChartValues, DEFAULT_VALUES, INSTALL_DEFAULTS, overlay, valueAt, valuesOf } from "./values.ts";

/** The flags whose mistakes are found here, and not when the command line is parsed. */
const FLAGS = new Map([
  ["ingressClass.name", "--ingress-class"],
  ["ingressClass.controller", "--controller-name"],
  ["ingressNginxStatus", "--ingress-nginx-status"],
  ["domain", "--domain"],
]);

/** One YAML document of a values file. */
interface Layer {
  file: string;
  text: string;
  tree: Tree;
}

/** The defaults, with each file and then the flags laid over them. Throws a `UsageError` that lists every mistake. */
export async function loadValues(files: readonly string[], flags: object): Promise<ChartValues> {
  const layers: Layer[] = [];
  for (const file of files) layers.push(...(await readLayers(file)));
  const given = layers.reduce((below, { tree }) => withLayer(below, tree), {} as unknown);
  const fromFiles = overlay(DEFAULT_VALUES, given);
  const values = overlay(fromFiles, flags);
  // The files are checked alone first, because a flag that replaces a malformed value would hide the mistake.
  refuseAny(shapeErrors(fromFiles).map((finding) => locate(finding, layers, {})));
  refuseAny([...shapeErrors(values), ...contradictions(values)].map((finding) => locate(finding, layers, flags)));
  if (values.image === "") throw new UsageError("give --image, or the value image in a file of --values");
  return values;
}

async function readLayers(file: string): Promise<Layer[]> {
  const text = await readText(file).catch((error) => refuse([{ file, message: describeFailure(error) }]));
  const mistakes: Diagnostic[] = [];
  const report = (offset: number, message: string): void => {
    mistakes.push({ file, ...position(text, offset), message });
  };
  const trees = parseDocuments(text, report);
  for (const tree of trees) if (tree.kind !== "map") report(tree.offset, "write a mapping, such as replicas: 3");
  refuseAny(mistakes);
  return trees.map((tree) => ({ file, text, tree }));
}

/** A null takes back what earlier files said, so the default applies again. */
function withLayer(below: unknown, tree: Tree): unknown {
  if (tree.kind !== "map") return plainValue(tree);
  const merged = new Map(isMapping(below) ? Object.entries(below) : []);
  for (const [key, child] of tree.entries) merged.set(key, withLayer(merged.get(key), child));
  return Object.fromEntries([...merged].filter(([, value]) => value !== null));
}

function shapeErrors(values: ChartValues): Finding[] {
  const root = new Field();
  const known = Object.keys(DEFAULT_VALUES);
  for (const key of Object.keys(values).filter((key) => !known.includes(key))) {
    const hint = key === "namespace" ? "give --namespace, or set namespaceOverride" : didYouMean(key, known);
    root.at(key).error(`unknown value; ${hint ?? "remove it"}`);
  }
  checkShape(VALUES_SCHEMA.loose(), values, root, () => {}, []);
  return root.findings.errors;
}

function contradictions(values: ChartValues): Finding[] {
  if (!values.enabled) return [{ path: ["enabled"], message: "is false, so there is nothing to install" }];
  return conflicts(valuesOf({ ...INSTALL_DEFAULTS, ...values }), ({ value, message }) => ({
    path: value.split("."),
    message,
  }));
}

/** Finds who set a value last. A field that is missing is reported at the list entry that lacks it. */
function locate({ path, message }: Finding, layers: Layer[], flags: object): Diagnostic {
  const field = formatPath(path);
  const entry = path.findIndex((step) => typeof step === "number");
  const owned = entry < 0 ? path : path.slice(0, entry);
  const layer = valueAt(flags, field) === undefined ? layers.findLast(({ tree }) => at(tree, owned)) : undefined;
  if (!layer) return { file: "", field: FLAGS.get(field) ?? field, message };
  return { file: layer.file, ...position(layer.text, nearest(layer.tree, path).offset), field, message };
}

function at(tree: Tree, path: FieldPath): Tree | undefined {
  return path.reduce<Tree | undefined>(childOf, tree);
}

function position(text: string, offset: number): { line: number; column: number } {
  const lines = text.slice(0, offset).split("\n");
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}

function refuseAny(mistakes: Diagnostic[]): void {
  if (mistakes.length > 0) refuse(mistakes);
}

function refuse(mistakes: Diagnostic[]): never {
  throw new UsageError(mistakes.map(formatDiagnostic).join("\n"));
}
