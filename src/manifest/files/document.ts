import { type ApiObject, KINDS, type Secret } from "../../model/object.ts";
import type { KnativeService } from "../knative.ts";
import type { ValidationContext } from "../validate.ts";
import { type ClusterObject, readClusterObject } from "./cluster-objects.ts";
import { isForeign, objectsIn, readObject } from "./objects.ts";
import { type Placed, place } from "./places.ts";
import { readSecret } from "./secret.ts";
import type { Tree } from "./tree.ts";
import type { FileParser } from "./yaml.ts";

export interface DocumentOptions extends ValidationContext {
  strict: boolean;
  cluster: boolean;
}

/** What one YAML document holds, whatever the documents around it are. */
export interface Document {
  services: { service: KnativeService; tree: Tree }[];
  others: ApiObject[];
  secrets: Secret[];
  clusterObjects: ClusterObject[];
  errors: Placed[];
  warnings: Placed[];
  /** It is `foreign` if it is sound YAML of some other sort, such as compose.yaml. */
  sort: "empty" | "foreign" | "manifest";
}

export function readDocument(text: string, file: string, parser: FileParser, options: DocumentOptions): Document {
  const errors: Placed[] = [];
  const trees = parser.parse(text, (offset, message) => errors.push({ offset, message })).flatMap(objectsIn);
  const read: Document = {
    services: [],
    others: [],
    secrets: [],
    clusterObjects: [],
    errors,
    warnings: [],
    sort: "manifest",
  };
  if (errors.length === 0 && trees.every(isForeign)) read.sort = trees.length > 0 ? "foreign" : "empty";
  const standalone = options.runs === "command";
  for (const tree of trees) {
    const secret = standalone && readSecret(tree);
    if (secret) read.secrets.push(secret);
    const clusterObject = options.cluster && readClusterObject(tree, file);
    if (clusterObject) read.clusterObjects.push(clusterObject);
    const { object, ...findings } = readObject(tree, options);
    for (const finding of findings.errors) errors.push(place(finding, tree));
    for (const finding of findings.warnings)
      (options.strict && finding.reason === "InvalidValue" ? errors : read.warnings).push(place(finding, tree));
    if (object?.kind === "Service" && object.apiVersion !== KINDS.Service.apiVersion) {
      read.services.push({ service: object as KnativeService, tree });
    } else if (object) {
      read.others.push(object);
      const why = object.kind === "Service" ? "a front Service needs a cluster" : "standalone, only Services are run";
      if (standalone) read.warnings.push(place({ path: ["kind"], message: `is skipped: ${why}` }, tree));
    }
  }
  return read;
}
