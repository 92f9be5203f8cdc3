import { byPrecedence, type Entry } from "./entry.ts";
import type { RequestParts } from "./request.ts";

/** The entries for one host pattern. Each list shares a path and is in order of precedence. */
export class HostTable {
  readonly #exact = new Map<string, Entry[]>();
  readonly #prefixes = new Map<string, Entry[]>();
  readonly #root: Entry[] = [];
  readonly #fallbacks: Entry[] = [];
  /** No prefix is longer, which bounds the search whatever the client sends. */
  #longestPrefix = 0;
  /** The namespace that the host belongs to, if any. */
  owner: string | undefined;

  /** Whether the path can make a difference. Most hosts have only the prefix `/`. */
  get readsPath(): boolean {
    return this.#exact.size > 0 || this.#prefixes.size > 0;
  }

  get empty(): boolean {
    return !this.readsPath && this.#root.length === 0 && this.#fallbacks.length === 0;
  }

  add(entry: Entry): void {
    const list = this.samePath(entry);
    list.splice(list.findLastIndex((other) => byPrecedence(other, entry) < 0) + 1, 0, entry);
    this.#mapOf(entry)?.set(entry.path, list);
    this.#longestPrefix = Math.max(this.#longestPrefix, entry.path.length);
  }

  remove(entry: Entry): void {
    const list = this.samePath(entry);
    list.splice(list.indexOf(entry), 1);
    if (list.length === 0) this.#mapOf(entry)?.delete(entry.path);
  }

  /** The entries that compete with this one, because they have its path. */
  samePath(entry: Entry): Entry[] {
    const map = this.#mapOf(entry);
    if (map !== undefined) return map.get(entry.path) ?? [];
    return entry.route.fallback ? this.#fallbacks : this.#root;
  }

  find(request: RequestParts, path: string, hostMatch: HostMatch): Entry | undefined {
    if (this.readsPath) {
      const exact = firstAccepting(this.#exact.get(path), request, hostMatch);
      if (exact !== undefined) return exact;
      let end = path.length <= this.#longestPrefix ? path.length : path.lastIndexOf("/", this.#longestPrefix);
      for (; end > 0; end = path.lastIndexOf("/", end - 1)) {
        const entry = firstAccepting(this.#prefixes.get(path.slice(0, end)), request, hostMatch);
        if (entry !== undefined) return entry;
      }
    }
    return firstAccepting(this.#root, request, hostMatch);
  }

  findFallback(request: RequestParts, hostMatch: HostMatch): Entry | undefined {
    return firstAccepting(this.#fallbacks, request, hostMatch);
  }

  #mapOf({ route, path }: Entry): Map<string, Entry[]> | undefined {
    if (route.fallback) return undefined;
    if (route.path.type === "exact") return this.#exact;
    return path === "" ? undefined : this.#prefixes;
  }
}

/** A table whose host pattern matches one host name. */
export interface HostMatch {
  readonly table: HostTable;
  /** The table's `*` stands for more than one label of the name. */
  readonly manyLabels: boolean;
  /** The name belongs to this namespace, so the routes of other namespaces do not apply. */
  readonly owner: string | undefined;
}

function firstAccepting(entries: Entry[] | undefined, request: RequestParts, hostMatch: HostMatch): Entry | undefined {
  if (entries === undefined) return undefined;
  for (const entry of entries) {
    if (hostMatch.manyLabels && entry.route.singleLabelWildcard) continue;
    if (hostMatch.owner !== undefined && hostMatch.owner !== entry.route.source.namespace) continue;
    if (entry.accepts(request)) return entry;
  }
  return undefined;
}
