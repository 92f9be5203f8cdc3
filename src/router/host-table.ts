import { validationOf } from "../model/routing/route.ts";
import { byPrecedence, type Entry } from "./entry.ts";
import { matchesPattern, Patterns } from "./patterns.ts";
import type { RequestParts } from "./request-parts.ts";
import { expressionSubject } from "./tidy.ts";

/** The entries for one host pattern. Each list shares a path and is in order of precedence. */
export class HostTable {
  /** Most hosts have neither, and each Knative Service has four hosts, so these are made when first needed. */
  #exact: Map<string, Entry[]> | undefined;
  #prefixes: Map<string, Entry[]> | undefined;
  readonly #root: Entry[] = [];
  readonly #fallbacks: Entry[] = [];
  #patterns: Patterns | undefined;
  /** No prefix is longer, which bounds the search whatever the client sends. */
  #longestPrefix = 0;
  /** The namespace that the host belongs to, for as long as any of its routes is `reserved`. */
  owner: string | undefined;
  #reservedRoutes = 0;
  /** Whether the path can make a difference. Most hosts have only the prefix `/`. */
  readsPath = false;
  /** How many of its routes are `likeNginx`. */
  nginxRoutes = 0;
  /** The entries that ask for a client's certificate, the oldest first. */
  readonly validating: Entry[] = [];

  get empty(): boolean {
    return !this.readsPath && this.#root.length === 0 && this.#fallbacks.length === 0;
  }

  add(entry: Entry): void {
    const list = this.samePath(entry);
    list.splice(list.findLastIndex((other) => byPrecedence(other, entry) < 0) + 1, 0, entry);
    if (entry.isPattern) {
      this.#patterns ??= new Patterns();
      this.#patterns.set(entry, list);
    } else {
      this.#mapOf(entry)?.set(entry.path, list);
      this.#longestPrefix = Math.max(this.#longestPrefix, entry.path.length);
    }
    if (validationOf(entry.route)) {
      const isOlder = (other: Entry): boolean =>
        (other.route.createdAtMs - entry.route.createdAtMs || byPrecedence(other, entry)) < 0;
      this.validating.splice(this.validating.findLastIndex(isOlder) + 1, 0, entry);
    }
    this.#changed(entry, 1);
  }

  remove(entry: Entry): void {
    const list = this.samePath(entry);
    if (list.length === 1 && entry.isPattern) this.#patterns?.delete(entry);
    else if (list.length === 1) this.#mapOf(entry)?.delete(entry.path);
    list.splice(list.indexOf(entry), 1);
    if (this.#patterns?.lists.length === 0) this.#patterns = undefined;
    if (validationOf(entry.route)) this.validating.splice(this.validating.indexOf(entry), 1);
    this.#changed(entry, -1);
  }

  entries(): Entry[] {
    const lists = [this.#exact?.values(), this.#prefixes?.values(), this.#patterns?.lists].flatMap((each) => [
      ...(each ?? []),
    ]);
    return [...lists, this.#root, this.#fallbacks].flat();
  }

  /** The entries that compete with this one, because they have its path. */
  samePath(entry: Entry): Entry[] {
    if (entry.isPattern) return this.#patterns?.get(entry) ?? [];
    const map = this.#mapOf(entry);
    if (map !== undefined) return map.get(entry.path) ?? [];
    return entry.route.fallback ? this.#fallbacks : this.#root;
  }

  find(request: RequestParts, path: string, hostMatch: HostMatch): Entry | undefined {
    if (!this.readsPath) return firstAccepting(this.#root, request, hostMatch);
    const exact = firstAccepting(this.#exact?.get(path), request, hostMatch);
    if (exact !== undefined) return exact;
    const prefix = this.#findPrefix(request, path, hostMatch);
    if (this.#patterns === undefined) return prefix;
    const subject = expressionSubject(path);
    for (const list of this.#patterns.lists) {
      const first = list[0] as Entry;
      if (prefix !== undefined && first.lengths[0] <= prefix.path.length) break;
      if (first.fullPath?.mayMatch(path) === false) continue;
      // An expression whose routes do not apply must not use up the request's steps.
      const entry = firstAccepting(list, request, hostMatch);
      if (entry !== undefined && matchesPattern(entry, path, subject, request)) return entry;
    }
    return prefix;
  }

  findFallback(request: RequestParts, hostMatch: HostMatch): Entry | undefined {
    return firstAccepting(this.#fallbacks, request, hostMatch);
  }

  #findPrefix(request: RequestParts, path: string, hostMatch: HostMatch): Entry | undefined {
    let end = path.length <= this.#longestPrefix ? path.length : path.lastIndexOf("/", this.#longestPrefix);
    for (; end > 0; end = path.lastIndexOf("/", end - 1)) {
      const entry = firstAccepting(this.#prefixes?.get(path.slice(0, end)), request, hostMatch);
      if (entry !== undefined) return entry;
    }
    return firstAccepting(this.#root, request, hostMatch);
  }

  #changed({ route }: Entry, count: 1 | -1): void {
    this.readsPath = Boolean(this.#exact?.size || this.#prefixes?.size || this.#patterns);
    if (route.likeNginx) this.nginxRoutes += count;
    if (route.reserved) {
      this.#reservedRoutes += count;
      this.owner = this.#reservedRoutes > 0 ? (this.owner ?? route.source.namespace) : undefined;
    }
  }

  #mapOf({ route, path }: Entry): Map<string, Entry[]> | undefined {
    if (route.fallback) return undefined;
    if (route.path.type === "exact") {
      this.#exact ??= new Map();
      return this.#exact;
    }
    if (path === "") return undefined;
    this.#prefixes ??= new Map();
    return this.#prefixes;
  }
}

/** A table whose host pattern matches one host name. */
export interface HostMatch {
  readonly table: HostTable;
  /** The table's `*` stands for more than one label of the name. */
  readonly manyLabels: boolean;
  /** The name belongs to this namespace, so the routes of other namespaces do not apply. */
  readonly owner: string | undefined;
  /** A more specific table has routes that are `likeNginx`, so this one's do not apply. */
  readonly hidden: boolean;
}

export function appliesTo(entry: Entry, hostMatch: HostMatch): boolean {
  if (hostMatch.manyLabels && entry.route.singleLabelWildcard) return false;
  if (hostMatch.hidden && entry.route.likeNginx) return false;
  return hostMatch.owner === undefined || hostMatch.owner === entry.route.source.namespace;
}

function firstAccepting(entries: Entry[] | undefined, request: RequestParts, hostMatch: HostMatch): Entry | undefined {
  if (entries === undefined) return undefined;
  for (const entry of entries) if (appliesTo(entry, hostMatch) && entry.accepts(request)) return entry;
  return undefined;
}
