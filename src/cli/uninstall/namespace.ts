// `rouse install` labels its namespace even if that was there before, so the label alone does not allow deleting it.

import { type ApiObject, KINDS } from "../../model/object.ts";
import { selects } from "../../model/selector.ts";
import { messageOf } from "../../model/util/errors.ts";
import type { ApiClient } from "../../platform/kubernetes/api/client.ts";
import { groupPath, LEASES, type Resource } from "../../platform/kubernetes/api/paths.ts";
import { APP_LABELS, INSTALLED } from "../../platform/kubernetes/names.ts";
import type { Cluster, Step } from "./cluster.ts";
import { hasInstalledName } from "./resources.ts";

const IN_EVERY_NAMESPACE = ["serviceaccounts/default", "configmaps/kube-root-ca.crt"];

/** Deletes the namespace only if nothing of anyone else's would go with it. */
export async function namespaceSteps(cluster: Cluster, namespace: string, notes: string[]): Promise<Step[]> {
  const [found] = await cluster.named<ApiObject>(KINDS.Namespace, "", namespace, INSTALLED);
  if (!found || found.metadata.deletionTimestamp) return [];
  const reason = await foreignObject(cluster, namespace).then(
    (name) => name && `it also holds ${name}`,
    (error) => `not all that it holds can be listed: ${messageOf(error)}`,
  );
  if (reason) {
    notes.push(`Namespace ${namespace} stays, because ${reason}.`);
    return [];
  }
  const run = async (): Promise<void> => {
    await cluster.delete(KINDS.Namespace, found);
    // Nothing can be installed in a namespace that is being deleted.
    await cluster.untilNone("Namespace", () => cluster.named(KINDS.Namespace, "", namespace));
  };
  return [{ text: `delete Namespace ${namespace}, which holds nothing else`, run }];
}

async function foreignObject(cluster: Cluster, namespace: string): Promise<string | undefined> {
  for (const resource of await deletedWithNamespace(cluster.api)) {
    const { plural } = resource;
    const isForeign = ({ metadata }: ApiObject): boolean => {
      // An object that has an owner, as a pod has, is judged by that owner.
      if (metadata.ownerReferences?.length || IN_EVERY_NAMESPACE.includes(`${plural}/${metadata.name}`)) return false;
      const labelled = plural === LEASES.plural || selects({ matchLabels: APP_LABELS }, metadata.labels ?? {});
      return !labelled || !hasInstalledName(namespace, metadata);
    };
    const [foreign] = await cluster.list(resource, [namespace], {}, isForeign);
    if (foreign) return `${plural}/${foreign.metadata.name}`;
  }
  return undefined;
}

/** Asks the API server, so that custom resources count too. Events are left out, since nobody needs them kept. */
async function deletedWithNamespace(api: ApiClient): Promise<Resource[]> {
  type Groups = { groups: { versions: { groupVersion: string }[] }[] };
  type Resources = { resources: { name: string; namespaced: boolean; verbs: string[] | null }[] };
  const { groups } = await api.json<Groups>({ path: "/apis" });
  const apiVersions = ["v1", ...groups.flatMap(({ versions }) => versions.map(({ groupVersion }) => groupVersion))];
  const lists = apiVersions.map(async (apiVersion) =>
    (await api.json<Resources>({ path: groupPath(apiVersion) })).resources
      .filter(({ name, namespaced, verbs }) => namespaced && verbs?.includes("delete") && !/^events$|\//.test(name))
      .map(({ name }) => ({ apiVersion, plural: name })),
  );
  return (await Promise.all(lists)).flat();
}
