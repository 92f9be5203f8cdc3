import type { z } from "zod";
import { type ApiObject, isWorkloadKind, KINDS, KNATIVE_GROUP, type ObjectMeta } from "../../model/object.ts";
import { Field, type Findings, quote } from "../findings.ts";
import { type FrontManifest, readFrontFor } from "../front.ts";
import type { WorkloadManifest } from "../ignored-settings.ts";
import { ANNOTATIONS, hasSettingPrefix } from "../names.ts";
import { frontService } from "../schema/front.ts";
import { type KnativeKind, OBJECTS } from "../schema/knative.ts";
import { checkShape, replaceAt, unquotedPaths } from "../schema/shape.ts";
import { workload } from "../schema/workload.ts";
import { workloadSettings } from "../settings.ts";
import { didYouMean } from "../suggest.ts";
import {
  type ValidationContext,
  validateConfiguration,
  validateDomainMapping,
  validateRevision,
  validateRoute,
  validateService,
} from "../validate.ts";
import { checkWorkload } from "../workload-rules.ts";
import { childOf, nearest, plainValue, sourceOf, type Tree } from "./tree.ts";

const KNATIVE_KINDS = {
  Service: { ...KINDS.KnativeService, validate: validateService },
  Configuration: { ...KINDS.Configuration, validate: validateConfiguration },
  Revision: { ...KINDS.Revision, validate: validateRevision },
  Route: { ...KINDS.Route, validate: validateRoute },
  DomainMapping: { ...KINDS.DomainMapping, validate: validateDomainMapping },
};

const SCHEMAS = { ...OBJECTS, workload, front: frontService };
const VALIDATORS = { ...KNATIVE_KINDS, workload: { validate: validateWorkload }, front: { validate: validateFront } };

/** The objects in a document: itself, or the items of a `List` or a JSON array. */
export function objectsIn(document: Tree): Tree[] {
  if (document.kind === "list") return document.items.flatMap(objectsIn);
  const kind = sourceOf(childOf(document, "kind"));
  const items = childOf(document, "items");
  if (!kind?.endsWith("List") || items?.kind !== "list") return [document];
  return items.items.flatMap(objectsIn);
}

/**
 * Whether this is some other YAML, such as compose.yaml. With none of an object's fields, it is not a faulty manifest.
 */
export function isForeign(tree: Tree): boolean {
  return tree.kind === "map" && !["apiVersion", "kind", "metadata", "spec"].some((name) => tree.entries.has(name));
}

/** Validates one object. `object` is absent if it has errors, or is of a kind that does not concern us. */
export function readObject(tree: Tree, context: ValidationContext): Findings & { object?: ApiObject } {
  const field = new Field();
  const kind = kindOf(tree, field);
  if (kind === undefined) return field.findings;

  let value = plainValue(tree) as ApiObject;
  let { errors, warnings } = VALIDATORS[kind].validate(value, context);
  // Missing quotes are among the errors, so an object with none needs no second look.
  if (errors.length > 0) {
    value = valueWithQuotes(tree, SCHEMAS[kind], field) as ApiObject;
    ({ errors, warnings } = VALIDATORS[kind].validate(value, context));
  }
  return {
    errors,
    warnings: [...field.findings.warnings, ...warnings],
    object: errors.length === 0 ? asWritten(value) : undefined,
  };
}

/** Plain data, in which a number or a boolean is read as written where the schema wants text. Each gets a warning. */
export function valueWithQuotes(tree: Tree, schema: z.ZodType, field: Field): unknown {
  const value = plainValue(tree);
  for (const path of unquotedPaths(schema, value)) {
    const source = sourceOf(nearest(tree, path)) ?? "";
    replaceAt(value, path, source);
    field.at(...path).warn(`is read as ${quote(source)}; add the quotes, or kubectl will refuse it`);
  }
  return value;
}

function validateWorkload(value: ApiObject, context: ValidationContext): Findings {
  const field = new Field();
  checkShape<object>(workload, value, field, (draft) => workloadSettings(draft, context, field));
  if (!field.hasErrors) checkWorkload(value as WorkloadManifest, field);
  return field.findings;
}

function validateFront(value: ApiObject): Findings {
  const field = new Field();
  checkShape<FrontManifest>(frontService, value, field, (draft) => readFrontFor(draft, field));
  return field.findings;
}

/** The object without the status and metadata that the API server adds, which an exported manifest carries. */
function asWritten({ apiVersion, kind, metadata, spec }: ApiObject): ApiObject {
  const { name, namespace = "default", labels, annotations } = metadata;
  const own: ObjectMeta = { name, namespace, ...(labels && { labels }), ...(annotations && { annotations }) };
  // The parser's strings are slices of the file, and any one of them would keep all of it in memory.
  return JSON.parse(JSON.stringify({ apiVersion, kind, metadata: own, spec }));
}

function kindOf(tree: Tree, field: Field): keyof typeof SCHEMAS | undefined {
  const apiVersion = sourceOf(childOf(tree, "apiVersion"));
  const kind = sourceOf(childOf(tree, "kind"));
  if (tree.kind !== "map") {
    field.error("this is not a Kubernetes object; begin it with apiVersion and kind");
  } else if (!apiVersion || !kind) {
    if (!apiVersion)
      field.at("apiVersion").error(`is missing; a Knative Service has ${KINDS.KnativeService.apiVersion}`);
    if (!kind) field.at("kind").error("is missing; a Knative Service has Service");
  } else if (childOf(tree, "items")?.kind === "list") {
    field.at("kind").warn(`${quote(kind)} is skipped with all its items; write List`);
  } else if (isMeantForKnative(tree, apiVersion, kind)) {
    return knativeKindOf(apiVersion, kind, field);
  } else if (isWorkloadKind(kind) && mentionsSettings(tree)) {
    return "workload";
  } else if (kind === "Service" && apiVersion === KINDS.Service.apiVersion) {
    if (childOf(childOf(childOf(tree, "metadata"), "annotations"), ANNOTATIONS.frontFor)) return "front";
  } else if (mentionsSettings(tree)) {
    // Otherwise a mistyped kind would be skipped in silence, as one that does not concern Rouse.
    const hint =
      kind === "Service" ? undefined : didYouMean(kind.normalize("NFKC"), ["Deployment", "StatefulSet", "Service"]);
    if (hint) field.at("kind").warn(`${quote(kind)} is skipped; ${hint}`);
  }
  return undefined;
}

/** Allows for a typo in `apiVersion`, which would otherwise let a Knative Service pass unchecked as some other kind. */
function isMeantForKnative(tree: Tree, apiVersion: string, kind: string): boolean {
  const [group = ""] = apiVersion.split("/");
  if (didYouMean(group, [KNATIVE_GROUP])) return true;
  return kind === "Service" && childOf(childOf(tree, "spec"), "template") !== undefined;
}

function knativeKindOf(apiVersion: string, kind: string, field: Field): KnativeKind | undefined {
  const known = Object.keys(KNATIVE_KINDS);
  if (!known.includes(kind)) {
    field
      .at("kind")
      .error(`${quote(kind)} is not valid; ${didYouMean(kind, known) ?? `write one of ${known.join(", ")}`}`);
    return undefined;
  }
  const expected = KNATIVE_KINDS[kind as KnativeKind].apiVersion;
  if (apiVersion === expected) return kind as KnativeKind;
  field.at("apiVersion").error(`${quote(apiVersion)} is not served; write ${expected}`);
  return undefined;
}

function mentionsSettings(tree: Tree): boolean {
  return [tree, nearest(tree, ["spec", "template"])]
    .map((part) => childOf(part, "metadata"))
    .flatMap((metadata) => [childOf(metadata, "annotations"), childOf(metadata, "labels")])
    .flatMap((names) => (names?.kind === "map" ? [...names.entries.keys()] : []))
    .some(hasSettingPrefix);
}
