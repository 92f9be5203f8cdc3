import type { RevisionSettings } from "../model/workload/revision.ts";
import type { AnnotationReader } from "./annotation-reader.ts";
import { quote } from "./findings.ts";
import { ANNOTATIONS } from "./names.ts";

const PATH = /^(?:\/[^\s\p{C}?#*]*|(?:\/[^\s\p{C}?#*]*)?\/\*)$/u;
/** Brackets and apostrophes inside an agent, as in `renovate[bot]`, are its own. */
const PATTERN_OR_LIST = /[*|\\^$"`{}]|^- |^['[]|'$|^[^[]*]$/;
const PATH_FORM = 'list exact paths, or prefixes that end in /*, with commas between them: "/healthz, /static/*"';
const AGENT_FORM = 'list parts of a User-Agent with commas between them: "bot, uptime"';

export function readNoWake(reader: AnnotationReader): Pick<RevisionSettings, "noWakePaths" | "noWakeAgents"> {
  const noWakePaths = sortedSet(readList(reader, ANNOTATIONS.noWakePaths, pathProblem));
  const agents = readList(reader, ANNOTATIONS.noWakeAgents, agentProblem).map((agent) => agent.toLowerCase());
  return agents.length > 0 ? { noWakePaths, noWakeAgents: sortedSet(agents) } : { noWakePaths };
}

/** The good entries of a list. They may also stand one to a line, as in a YAML block. */
function readList(reader: AnnotationReader, name: string, problemOf: (entry: string) => string | undefined): string[] {
  const text = reader.text(name);
  if (text === undefined) return [];
  const entries = text.split(/[,\n]/).map((entry) => entry.trim());
  return [...new Set(entries.filter(Boolean))].filter((entry) => {
    const problem = problemOf(entry);
    if (problem !== undefined) reader.field(name).invalidValue(`${quote(entry)} ${problem}`);
    return problem === undefined;
  });
}

function pathProblem(entry: string): string | undefined {
  return PATH.test(entry) ? undefined : `is not a path; ${PATH_FORM}`;
}

function agentProblem(entry: string): string | undefined {
  if (/[^ -~]/.test(entry)) return `has a character that is not printable ASCII; ${AGENT_FORM}`;
  if (PATTERN_OR_LIST.test(entry)) return `is compared as plain text, not as a pattern or a YAML list; ${AGENT_FORM}`;
  // A whole User-Agent has a comma in "(KHTML, like Gecko)", and the half before it would match browsers too.
  if (entry.split("(").length !== entry.split(")").length) return `has an unpaired parenthesis; ${AGENT_FORM}`;
  return undefined;
}

function sortedSet(entries: string[]): string[] {
  return [...new Set(entries)].sort();
}
