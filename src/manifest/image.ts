const REGISTRY = /(([a-zA-Z0-9][a-zA-Z0-9.-]*|\[[0-9a-fA-F:]+\])(:\d+)?\/)?/.source;
const IMAGE = new RegExp(`^${REGISTRY}[a-z0-9][a-z0-9._/-]*(:\\w[\\w.-]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?$`);
const MAX_LENGTH = 512;

/** `[REGISTRY/]NAME[:TAG][@DIGEST]`. */
export function isImageReference(text: string): boolean {
  return text.length <= MAX_LENGTH && IMAGE.test(text);
}
