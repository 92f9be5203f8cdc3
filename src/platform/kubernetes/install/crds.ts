import { LABELS } from "../../../manifest/names.ts";
import type { KnativeKind } from "../../../manifest/schema/knative.ts";
import { KINDS } from "../../../model/object.ts";
import { objectSchema } from "./crd-schema.ts";
import { type InstallObject, object } from "./values.ts";

interface Column {
  name: string;
  jsonPath: string;
  type?: string;
  /** With priority 1, kubectl shows the column only with `-o wide`. */
  priority?: number;
}

interface Definition {
  apiVersion: string;
  kind: KnativeKind;
  plural: string;
  shortNames: string[];
  description: string;
  columns: Column[];
}

const label = (name: string): string => `.metadata.labels['${name.replaceAll(".", "\\.")}']`;
const URL: Column = { name: "URL", jsonPath: ".status.url" };
const LATEST: Column[] = [
  { name: "LatestCreated", jsonPath: ".status.latestCreatedRevisionName" },
  { name: "LatestReady", jsonPath: ".status.latestReadyRevisionName" },
];
const READY: Column[] = [
  { name: "Ready", jsonPath: ".status.conditions[?(@.type=='Ready')].status" },
  { name: "Reason", jsonPath: ".status.conditions[?(@.type=='Ready')].reason" },
];
const MESSAGE: Column = { name: "Message", jsonPath: ".status.conditions[?(@.type=='Ready')].message", priority: 1 };

const DEFINITIONS: Definition[] = [
  {
    ...KINDS.KnativeService,
    shortNames: ["kservice", "ksvc"],
    description: "A workload that scales with its requests, and the route to it.",
    columns: [URL, ...LATEST, ...READY],
  },
  {
    ...KINDS.Configuration,
    shortNames: ["config", "cfg"],
    description: "Makes a Revision from each version of its template.",
    columns: [...LATEST, ...READY],
  },
  {
    ...KINDS.Revision,
    shortNames: ["rev"],
    description: "One unchanging version of a workload.",
    columns: [
      { name: "Config Name", jsonPath: label(LABELS.configuration) },
      { name: "Generation", jsonPath: label(LABELS.configurationGeneration) },
      ...READY,
      { name: "Actual Replicas", jsonPath: ".status.actualReplicas", type: "integer" },
      { name: "Desired Replicas", jsonPath: ".status.desiredReplicas", type: "integer" },
    ],
  },
  {
    ...KINDS.Route,
    shortNames: ["rt"],
    description: "Splits the requests for a host over Revisions.",
    columns: [URL, ...READY],
  },
  {
    ...KINDS.DomainMapping,
    shortNames: ["dm"],
    description: "Sends the requests for the host that is its name to a Service or Route.",
    columns: [URL, ...READY],
  },
];

/** Knative's five kinds, as RBAC and admission rules name them. */
export const KNATIVE_RESOURCES = {
  apiGroups: ["serving.knative.dev"],
  resources: DEFINITIONS.map(({ plural }) => plural),
};

export function customResourceDefinitions(): InstallObject[] {
  return DEFINITIONS.map(({ apiVersion, kind, plural, shortNames, description, columns }) => {
    const [group, version] = apiVersion.split("/");
    // Deleting a CRD deletes every object of its kind, which `helm uninstall` should not do in passing.
    const metadata = { name: `${plural}.${group}`, annotations: { "helm.sh/resource-policy": "keep" } };
    return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", metadata, {
      spec: {
        group,
        scope: "Namespaced",
        names: { kind, plural, singular: kind.toLowerCase(), shortNames, categories: ["all", "knative", "serving"] },
        versions: [
          {
            name: version,
            served: true,
            storage: true,
            subresources: { status: {} },
            additionalPrinterColumns: [...columns, MESSAGE].map((column) => ({ type: "string", ...column })),
            schema: { openAPIV3Schema: { description, ...objectSchema(kind) } },
          },
        ],
      },
    });
  });
}
