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
    const list = this.neighbours(entry);
    list.splice(list.findLastIndex((other) => byPrecedence(other, entry) < 0) + 1, 0, entry);
    this.#mapOf(entry)?.set(entry.path, list);
    this.#longestPrefix = Math.max(this.#longestPrefix, entry.path.length);
  }

  remove(entry: Entry): void {
    const list = this.neighbours(entry);
    list.splice(list.indexOf(entry), 1);
    if (list.length === 0) this.#mapOf(entry)?.delete(entry.path);
  }

  /** The list that the entry belongs in. */
  neighbours(entry: Entry): Entry[] {
    const map = this.#mapOf(entry);
    if (map !== undefined) return map.get(entry.path) ?? [];
    return entry.route.fallback ? this.#fallbacks : this.#root;
  }

  find(request: RequestParts, path: string, reach: Reach): Entry | undefined {
    if (this.readsPath) {
      const exact = firstAccepting(this.#exact.get(path), request, reach);
      if (exact !== undefined) return exact;
      let end = path.length <= this.#longestPrefix ? path.length : path.lastIndexOf("/", this.#longestPrefix);
      for (; end > 0; end = path.lastIndexOf("/", end - 1)) {
        const entry = firstAccepting(this.#prefixes.get(path.slice(0, end)), request, reach);
        if (entry !== undefined) return entry;
      }
    }
    return firstAccepting(this.#root, request, reach);
  }

  findFallback(request: RequestParts, reach: Reach): Entry | undefined {
    return firstAccepting(this.#fallbacks, request, reach);
  }

  #mapOf({ route, path }: Entry): Map<string, Entry[]> | undefined {
    if (route.fallback) return undefined;
    if (route.path.type === "exact") return this.#exact;
    return path === "" ? undefined : this.#prefixes;
  }
}

/** How one host name reaches a table. */
export interface Reach {
  readonly table: HostTable;
  /** The table's `*` stands for more than one label of the name. */
  readonly manyLabels: boolean;
  /** The name belongs to this namespace, so routes of others do not count. */
  readonly owner: string | undefined;
}

function firstAccepting(entries: Entry[] | undefined, request: RequestParts, reach: Reach): Entry | undefined {
  if (entries === undefined) return undefined;
  for (const entry of entries) {
    if (reach.manyLabels && entry.route.singleLabelWildcard) continue;
    if (reach.owner !== undefined && reach.owner !== entry.route.source.namespace) continue;
    if (entry.accepts(request)) return entry;
  }
  return undefined;
}
