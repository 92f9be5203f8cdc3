import {
  Composer,
  type CST,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  Lexer,
  type ParsedNode,
  Parser,
  Schema,
  type Tags,
  type YAMLMap,
} from "yaml";
import { UserError } from "../../model/util/errors.ts";
import { quote } from "../findings.ts";
import { explainSyntaxError } from "./syntax-error.ts";
import type { Tree } from "./tree.ts";

/** The parser holds a whole document at many times its size, and cannot pause within one. */
export const MAX_DOCUMENT_MIB = 4;
const MAX_DOCUMENTS = 250_000;
const MAX_TOKENS_IN_FILE = 16_000_000;
const MAX_DEPTH = 100;
/** Bounds the parser's work. A document has about this many for each MiB, unless it is all punctuation. */
const TOKENS_PER_MIB = 250_000;
/** How much YAML aliases may add to one file, counted in characters plus `VALUE_COST` for each value. */
const MAX_EXPANSION = 16 * 2 ** 20;
const VALUE_COST = 32;

/** What `kubectl get -o yaml` writes before and after the objects. */
const LIST_START = "apiVersion: v1\nitems:\n";
const LIST_END = 'kind: List\nmetadata:\n  resourceVersion: ""\n';

export type Report = (offset: number, message: string) => void;

/** Thrown to stop reading a file that has passed one of the limits. */
class PastLimit extends Error {
  constructor(
    readonly offset: number,
    message: string,
  ) {
    super(message);
  }
}

const TOO_DEEP = `is nested more than ${MAX_DEPTH} levels deep; flatten it`;
const SPLIT = 'write its objects with "---" between them';

/** Kubernetes reads YAML 1.1 (0644 is octal), but has no dates, and reads 1:30 as text. */
function kubernetesTags(tags: Tags): Tags {
  return tags.filter(
    (tag) => typeof tag === "string" || !(tag.format === "TIME" || /timestamp|binary|omap|pairs|set/.test(tag.tag)),
  );
}

const SCHEMA = new Schema({ schema: "yaml-1.1", customTags: kubernetesTags });

/**
 * Cuts a file at its `---` lines, which always begin a document, even within a quoted or block scalar (YAML 1.2, section
 * 9.1.2). A file with directives stays whole, because those come before the line.
 */
export function* documentsIn(text: string): Generator<{ start: number; text: string }> {
  const marker = /\n---(?=[ \t\n]|$)/g;
  const whole = text.startsWith("%") || text.includes("\n%");
  let start = 0;
  for (let count = 1; start < text.length; count++) {
    if (count > MAX_DOCUMENTS) throw new UserError(`has more than ${MAX_DOCUMENTS} documents; split the file`);
    const found = whole ? null : marker.exec(text);
    const end = found ? found.index + 1 : text.length;
    yield { start, text: text.slice(start, end) };
    start = end;
  }
}

/** The documents of a small file, without the empty ones and those that cannot be parsed. */
export function parseDocuments(text: string, report: Report): Tree[] {
  return new FileParser(MAX_DOCUMENT_MIB).parse(text, report);
}

/** Parses the documents of one file, which share its limits. */
export class FileParser {
  /** A limit has been passed, so the rest of the file should not be read. */
  pastLimit = false;
  readonly #maxDocumentMib: number;
  readonly #builder = new TreeBuilder();
  #tokens = 0;

  constructor(maxDocumentMib: number) {
    this.#maxDocumentMib = maxDocumentMib;
  }

  /** Leaves out empty documents, and those that cannot be parsed. */
  parse(text: string, report: Report): Tree[] {
    // The library's own check for repeated keys takes quadratic time.
    const composer = new Composer({ version: "1.1", schema: SCHEMA, uniqueKeys: false });
    const trees: Tree[] = [];
    try {
      for (const { contents, errors, warnings, range } of composer.compose(this.#tokensOf(text), true, text.length)) {
        // Report only the first error, since later ones mostly follow from it.
        const error = errors[0] ?? warnings.find(({ code }) => code === "TAG_RESOLVE_FAILED");
        if (error) report(...explainSyntaxError(error, text.slice(range[0], range[2]), range[0]));
        else trees.push(this.#builder.document(contents, report));
      }
    } catch (error) {
      if (!(error instanceof PastLimit)) throw error;
      this.pastLimit = true;
      report(error.offset, error.message);
      return [];
    }
    return trees.filter((tree) => tree.kind !== "scalar" || tree.value !== null);
  }

  /** Drives the parser by hand, to stop at a limit before anything recurses. */
  *#tokensOf(text: string): Generator<CST.Token> {
    const maxMib = this.#maxDocumentMib;
    if (text.length > maxMib * 2 ** 20) throw new PastLimit(0, `this document is larger than ${maxMib} MiB; ${SPLIT}`);
    const parser = new Parser();
    const { start, parts } = partsOf(text);
    parser.offset = start;
    const limit = Math.min(MAX_TOKENS_IN_FILE, this.#tokens + maxMib * TOKENS_PER_MIB);
    for (const part of parts) {
      for (const lexeme of new Lexer().lex(part)) {
        if (++this.#tokens > limit) {
          const message =
            limit === MAX_TOKENS_IN_FILE
              ? `has more than ${limit / 1e6} million YAML tokens; split the file`
              : `this document has more than a million YAML tokens; ${SPLIT}`;
          throw new PastLimit(parser.offset, message);
        }
        yield* parser.next(lexeme);
        if (parser.stack.length > MAX_DEPTH + 2) throw new PastLimit(parser.offset, TOO_DEEP);
      }
      yield* parser.end();
    }
  }
}

/**
 * The parser holds a whole document at many times its size, and kubectl exports a cluster as one. So each item of a
 * large export becomes a document of its own. kubectl writes no aliases, so no item needs another.
 */
function partsOf(text: string): { start: number; parts: string[] } {
  const end = text.search(/^(?!- | {2}|$|apiVersion: v1$|items:$)/m);
  const isExport =
    text.length > MAX_DOCUMENT_MIB * 2 ** 20 && text.startsWith(LIST_START) && text.slice(end) === LIST_END;
  if (!isExport) return { start: 0, parts: [text] };
  return { start: LIST_START.length, parts: text.slice(LIST_START.length, end).split(/^(?=- )/m) };
}

interface Anchor {
  tree: Tree;
  size: number;
  height: number;
}

class TreeBuilder {
  #report: Report = () => {};
  readonly #anchors = new Map<string, Anchor>();
  #size = 0;
  #expansion = 0;
  #deepest = 0;

  document(contents: ParsedNode | null, report: Report): Tree {
    this.#report = report;
    this.#anchors.clear();
    return this.#build(contents, 0);
  }

  #build(node: ParsedNode | null, depth: number): Tree {
    const offset = node?.range[0] ?? 0;
    if (isAlias(node)) return this.#expand(node.source, offset, depth);
    const [sizeBefore, deepestBefore] = [this.#size, this.#deepest];
    this.#deepest = depth;
    this.#size += VALUE_COST + (isScalar(node) ? node.source.length : 0);
    let tree: Tree;
    if (isMap(node)) tree = { offset, kind: "map", entries: this.#entries(node, depth + 1) };
    else if (isSeq(node))
      tree = { offset, kind: "list", items: node.items.map((item) => this.#build(item, depth + 1)) };
    else tree = { offset, kind: "scalar", value: node?.value ?? null, source: node?.source ?? "" };
    if (node?.anchor)
      this.#anchors.set(node.anchor, { tree, size: this.#size - sizeBefore, height: this.#deepest - depth });
    this.#deepest = Math.max(this.#deepest, deepestBefore);
    return tree;
  }

  #expand(name: string, offset: number, depth: number): Tree {
    const anchor = this.#anchors.get(name);
    if (!anchor) {
      this.#report(
        offset,
        `no anchor ${quote(`&${name}`)} ends before this alias; define it, or put the value in quotes`,
      );
      return { offset, kind: "scalar", value: null, source: "" };
    }
    this.#size += anchor.size;
    this.#expansion += anchor.size;
    this.#deepest = Math.max(this.#deepest, depth + anchor.height);
    if (this.#expansion > MAX_EXPANSION)
      throw new PastLimit(offset, "its aliases expand to more than 16 MiB; use fewer");
    if (this.#deepest > MAX_DEPTH) throw new PastLimit(offset, TOO_DEEP);
    return { ...anchor.tree, offset };
  }

  #entries(map: YAMLMap.Parsed, depth: number): Map<string, Tree> {
    const entries = new Map<string, Tree>();
    const written = new Set<string>();
    for (const pair of map.items) {
      const key = this.#build(pair.key, depth);
      const value = this.#build(pair.value, depth);
      if (key.kind !== "scalar") {
        this.#report(key.offset, "a field's name must be text; if this is a {{ template }}, render it first");
      } else if (key.source === "<<") {
        this.#merge(value, entries);
      } else if (written.has(key.source)) {
        this.#report(key.offset, `${quote(key.source)} is set twice; remove one, or put "---" between two objects`);
      } else {
        written.add(key.source);
        entries.set(key.source, { ...value, offset: key.offset });
      }
    }
    return entries;
  }

  #merge(value: Tree, entries: Map<string, Tree>): void {
    for (const source of value.kind === "list" ? value.items : [value]) {
      if (source.kind !== "map") this.#report(source.offset, '"<<" merges mappings only; give it an alias of one');
      else for (const [key, child] of source.entries) if (!entries.has(key)) entries.set(key, child);
    }
  }
}
