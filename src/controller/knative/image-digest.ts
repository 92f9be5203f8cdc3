import type { Container } from "../../model/workload/pod.ts";

/** Images under these names are loaded onto nodes, and no registry could serve their digests. */
const SIDE_LOADED = /^((kind|ko|dev)\.local|localhost)\//;

/**
 * The reference by which any node can pull exactly this container's image, given the ID that one node `reported` for it.
 * Status holds no digest that cannot be pulled, because `kn service update` copies it into the next template.
 */
export function pullableDigest(
  { image = "", imagePullPolicy }: Container,
  reported: string | undefined,
): string | undefined {
  if (image.includes("@")) return image;
  if (!reported?.includes("@") || imagePullPolicy === "Never" || SIDE_LOADED.test(image)) return undefined;
  return repositoryOf(reported) === repositoryOf(image) ? reported : undefined;
}

function repositoryOf(reference: string): string {
  return reference
    .replace(/@.*$|:[^/]*$/, "")
    .replace(/^(index\.)?docker\.io\//, "")
    .replace(/^library\//, "");
}
