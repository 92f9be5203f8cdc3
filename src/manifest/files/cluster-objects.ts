import { type ApiObject, CLUSTER_SCOPED_KINDS, KINDS } from "../../model/object.ts";
import { Field, type Findings, quote } from "../findings.ts";
import { CLUSTER_SCHEMAS, type ClusterKind } from "../schema/cluster.ts";
import { checkShape } from "../schema/shape.ts";
import { valueWithQuotes } from "./objects.ts";
import { readSecret } from "./secret.ts";
import { childOf, sourceOf, type Tree } from "./tree.ts";

/** Tells an Ingress with an old or mistyped version from the kinds of that name that OpenShift and Knative have. */
const KUBERNETES_OWN = /^(networking\.k8s\.io|[^.]*$)/;

/** A kind that is only in the wrong case, say, must be reported and not skipped. */
const lettersOf = (kind: string): string =>
  kind
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[^a-z]/g, "");
const KINDS_BY_LETTERS = new Map(
  ([...Object.keys(CLUSTER_SCHEMAS), "Secret"] as ClusterKind[]).map((kind) => [lettersOf(kind), kind]),
);

/** An object of a kind that a gateway on a cluster reads. */
export interface ClusterObject extends Findings {
  file: string;
  kind: ClusterKind;
  /** Empty for a kind that has none. */
  namespace: string;
  name: string;
  /** As the API server would store it. Absent if there are errors. */
  object?: ApiObject;
}

/** Returns nothing for any other kind, such as a Knative Service or Istio's Gateway. */
export function readClusterObject(tree: Tree, file: string): ClusterObject | undefined {
  const apiVersion = sourceOf(childOf(tree, "apiVersion")) ?? "";
  const written = sourceOf(childOf(tree, "kind")) ?? "";
  const kind = KINDS_BY_LETTERS.get(lettersOf(written));
  if (kind === undefined) return undefined;
  const served = KINDS[kind === "DaemonSet" ? "Deployment" : kind].apiVersion;
  const badVersion = kind === "Ingress" && apiVersion !== served && KUBERNETES_OWN.test(apiVersion);
  if (!badVersion && groupOf(apiVersion) !== groupOf(served)) return undefined;

  const metadata = (name: string): string => sourceOf(childOf(childOf(tree, "metadata"), name)) ?? "";
  const namespace = CLUSTER_SCOPED_KINDS.includes(kind) ? "" : metadata("namespace") || "default";
  const field = new Field();
  const read: ClusterObject = { file, kind, namespace, name: metadata("name"), ...field.findings };
  if (badVersion) field.at("apiVersion").error(`${quote(apiVersion)} is not served; convert it to ${served}`);
  if (written !== kind) field.at("kind").error(`${quote(written)} is not valid; write ${kind}`);
  if (field.hasErrors) return read;
  // Messages about a shape quote the value, which must not happen to a Secret's.
  if (kind === "Secret") return { ...read, object: readSecret(tree) };
  const schema = CLUSTER_SCHEMAS[kind];
  const value = valueWithQuotes(tree, schema, field);
  const object = schema.safeParse(value).data as ApiObject | undefined;
  if (object) read.object = { ...object, metadata: { ...object.metadata, namespace } };
  else checkShape(schema, value, field, () => {});
  return read;
}

function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, apiVersion.indexOf("/") + 1);
}
