import type { DependencyName } from "../model/workload/dependency.ts";
import type { RevisionSettings } from "../model/workload/revision.ts";
import type { AnnotationReader } from "./annotation-reader.ts";
import { quote } from "./findings.ts";
import { ANNOTATIONS, isObjectName } from "./names.ts";
import { didYouMean } from "./suggest.ts";

type DependencyKind = NonNullable<DependencyName["kind"]>;

/** The ways in which `kubectl` lets each kind be written, in lower case. */
const SPELLINGS: Record<DependencyKind, string[]> = {
  Deployment: ["deployment", "deployments", "deploy", "deployment.apps", "deployments.apps"],
  StatefulSet: ["statefulset", "statefulsets", "sts", "statefulset.apps", "statefulsets.apps"],
  KnativeService: [
    "ksvc",
    "kservice",
    "service",
    "services",
    "service.serving.knative.dev",
    "services.serving.knative.dev",
  ],
};

const KINDS = new Map(
  Object.entries(SPELLINGS).flatMap(([kind, words]) => words.map((word) => [word, kind as DependencyKind] as const)),
);

const FORM = 'list NAME or KIND/NAME with commas between them, such as "api, statefulset/db"';

export function readDependsOn(reader: AnnotationReader): Pick<RevisionSettings, "dependsOn"> {
  const entries = (reader.text(ANNOTATIONS.dependsOn) ?? "").split(",").map((entry) => entry.trim());
  const names = new Map<string, DependencyName>();
  for (const entry of entries.filter(Boolean)) {
    const parsed = parseWorkloadName(entry);
    if (typeof parsed === "string") reader.field(ANNOTATIONS.dependsOn).invalidValue(`${quote(entry)} ${parsed}`);
    else names.set(formatWorkloadName(parsed), parsed);
  }
  return names.size > 0 ? { dependsOn: [...names.values()] } : {};
}

/** Reads `NAME` or `KIND/NAME`. A string in place of the result says what is wrong with the text. */
export function parseWorkloadName(text: string): DependencyName | string {
  const [, word, name = ""] = /^(?:([^/]+)\/)?(.*)$/s.exec(text) ?? [];
  if (!isObjectName(name)) return `is not a workload's name; ${FORM}`;
  if (word === undefined) return { name };
  const kind = KINDS.get(word.toLowerCase());
  if (kind) return { kind, name };
  const hint = didYouMean(word.toLowerCase(), ["deployment", "statefulset", "ksvc"]);
  return `has an unknown kind; ${hint ?? "write deployment, statefulset or ksvc, and no namespace"}`;
}

export function formatWorkloadName({ kind, name }: DependencyName): string {
  return kind ? `${SPELLINGS[kind][0]}/${name}` : name;
}
