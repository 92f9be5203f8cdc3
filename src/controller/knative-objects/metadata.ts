import { ANNOTATIONS } from "../../manifest/names.ts";
import { isRouseManager } from "../../manifest/own-class.ts";
import { type ApiObject, KINDS, type Kind, type Labels, refOf } from "../../model/object.ts";
import type { Write } from "../../model/platform.ts";
import { mergePatchBetween } from "../merge-patch.ts";

/** The parts of an object that a plan decides. One that is absent is left as it is. */
export interface Content {
  labels?: Labels;
  annotations?: Labels;
  spec?: object;
}

/** The entries of several maps, later ones winning. An entry whose value is undefined is removed. */
export function union(...maps: (Record<string, string | undefined> | undefined)[]): Labels {
  const all: Record<string, string | undefined> = Object.assign({}, ...maps);
  const defined: Labels = {};
  for (const name in all) if (all[name] !== undefined) defined[name] = all[name];
  return defined;
}

/** The annotations that an object hands down to its children. */
export function inheritedAnnotations({ metadata }: ApiObject): Labels {
  return union(metadata.annotations, { [ANNOTATIONS.lastApplied]: undefined });
}

export function createChild(owner: ApiObject, kind: Kind, name: string, { labels, annotations, spec }: Content): Write {
  const { namespace, uid = "" } = owner.metadata;
  const ownerReferences = [
    {
      apiVersion: owner.apiVersion,
      kind: owner.kind,
      name: owner.metadata.name,
      uid,
      controller: true,
      blockOwnerDeletion: true,
    },
  ];
  const metadata = { name, namespace, labels, annotations, ownerReferences };
  return { op: "create", kind, object: { apiVersion: KINDS[kind].apiVersion, kind: KINDS[kind].kind, metadata, spec } };
}

/** The patch, if any is needed, that gives an object this content. */
export function update(kind: Kind, object: ApiObject, wanted: Content): Write[] {
  const { labels = {}, annotations = {}, resourceVersion } = object.metadata;
  const spec = object.spec ?? {};
  const patch = mergePatchBetween(
    { metadata: { labels, annotations }, spec },
    {
      metadata: { labels: wanted.labels ?? labels, annotations: wanted.annotations ?? annotations },
      spec: wanted.spec ?? spec,
    },
  );
  return patch ? [{ op: "patch", ref: refOf(kind, object), resourceVersion, patch }] : [];
}

/** Who made the object and who last changed its spec. Only a webhook learns the user, so the field manager stands in. */
export function authorship({ metadata }: ApiObject): Labels {
  // An exported manifest brings its own authors. If we changed them, the tool that applies it would change them back.
  const stamped = metadata.fieldOwners?.some(({ manager, subresource }) => isRouseManager(manager) && !subresource);
  if (!stamped && metadata.annotations?.[ANNOTATIONS.lastModifier]) return {};
  const authors = (metadata.fieldOwners ?? [])
    .filter((owner) => owner.ownsSpec && !owner.subresource)
    .sort((a, b) => (a.time ?? "").localeCompare(b.time ?? ""));
  return union({
    [ANNOTATIONS.creator]: metadata.annotations?.[ANNOTATIONS.creator] || authors[0]?.manager,
    [ANNOTATIONS.lastModifier]: authors.at(-1)?.manager,
  });
}

export function stampAuthors(kind: Kind, object: ApiObject): Write[] {
  return update(kind, object, { annotations: union(object.metadata.annotations, authorship(object)) });
}
