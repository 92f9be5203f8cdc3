// The page that a browser gets in place of a long wait or a failed start.

import { hash } from "node:crypto";
import type { Header } from "../../model/routing/route.ts";
import type { StartProgress } from "../../model/workload/wake-up.ts";
import { canonicalPath } from "../../router/path.ts";
import { pathOf } from "../../router/request.ts";
import { NO_STORE } from "../no-store.ts";
import { GIVE_UP_MS, SCRIPT } from "./script.ts";
import { STYLE } from "./style.ts";
import { type PageState, usualStartText, WORDING } from "./wording.ts";

const REFRESH_SECONDS = 2;

const source = (text: string): string => `'sha256-${hash("sha256", text, "base64")}'`;

/** A route's header edits do not change these: the page must not be cached, and its script must run. */
export const PAGE_HEADERS: readonly Header[] = [
  ["Content-Type", "text/html; charset=utf-8"],
  NO_STORE,
  [
    "Content-Security-Policy",
    `default-src 'none'; script-src ${source(SCRIPT)}; style-src ${source(STYLE)}; connect-src 'self'; img-src data:; ` +
      "base-uri 'none'; form-action 'none'",
  ],
  ["X-Content-Type-Options", "nosniff"],
];

/** `target` is as the browser sent it. `arrivedAtMs` stands in for the beginning of a start that is not yet noted. */
export function waitingPage(start: StartProgress, target: string, arrivedAtMs: number, nowMs: number): string {
  const { beganAtMs = arrivedAtMs, usualMs } = start;
  const elapsedMs = Math.max(0, Math.round(nowMs - beganAtMs));
  if (elapsedMs >= GIVE_UP_MS) return finalPage("stalled");
  const page = (state: PageState, progress: string): string => render(state, elapsedMs, progress, refreshTo(target));
  // Without a value the bar shows only that something is going on.
  if (usualMs === undefined) return page("starting", progressBar(""));
  // Starts vary, so the bar has room for one that is a little slower than usual.
  const fullMs = Math.round(usualMs * 1.15 + 1_000);
  const usual = `<p>${usualStartText(usualMs)}</p>`;
  if (elapsedMs >= fullMs) return page("slow", progressBar("") + usual);
  return page("starting", progressBar(` value="${elapsedMs}" max="${fullMs}"`) + usual);
}

/** A page that asks for nothing more until the visitor does. */
export function finalPage(state: "failed" | "stalled"): string {
  return render(state, 0, "", "");
}

function progressBar(attributes: string): string {
  return `<progress aria-label="Starting"${attributes}></progress>`;
}

/**
 * A refresh that names no URL only scrolls if the page's URL has a fragment. The URL is relative to the last segment,
 * so that it cannot lead to another host, and is right behind a proxy that has removed a prefix.
 */
function refreshTo(target: string): string {
  const url = `./${canonicalPath(target.slice(pathOf(target).lastIndexOf("/") + 1))}`;
  return `<noscript><meta http-equiv="refresh" content="${REFRESH_SECONDS}; url=${Bun.escapeHTML(url)}"></noscript>`;
}

/** The empty icon keeps the browser from asking for `/favicon.ico`. */
function render(state: PageState, elapsedMs: number, progress: string, refresh: string): string {
  const { title, text } = WORDING[state];
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<link rel="icon" href="data:,">
${refresh}
<style>${STYLE}</style>
</head>
<body data-state="${state}" data-elapsed-ms="${elapsedMs}">
<main>
<svg class="sun" viewBox="0 0 24 24" aria-hidden="true">
<path d="M2 17h20M8 20.5h8M7 17a5 5 0 0 1 10 0"/>
<path class="rays" d="M12 6v3M6.5 7.5 8 10.1M17.5 7.5 16 10.1M2.5 11.5 5.1 13M21.5 11.5 18.9 13"/>
</svg>
<svg class="warning" viewBox="0 0 24 24" aria-hidden="true">
<circle cx="12" cy="12" r="9"/><path d="M12 7.5v5.5M12 16.4v.1"/>
</svg>
<div role="status"><h1>${title}</h1><p>${text}</p></div>
${progress}
<a href="">Reload</a>
</main>
<script>${SCRIPT}</script>
</body>
</html>
`;
}
