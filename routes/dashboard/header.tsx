import type { JSX } from "hono/jsx/dom/jsx-runtime";
import type { Overview } from "../../src/reports/workload-report.ts";
import { TABS, type Tab } from "./address.ts";
import { formatCount } from "./parts.tsx";
import { type Poll, statusOf } from "./use-poll.ts";

const THEME_KEY = "rouse-theme";

export function Header({ tab, overview }: { tab: Tab; overview: Poll<Overview> }): JSX.Element {
  const [style, text] = connectionOf(overview);
  const errors = overview.value?.errors.count;
  return (
    <header class="top">
      <a class="brand" href="#overview">
        Rouse
      </a>
      <nav aria-label="Pages">
        {Object.entries(TABS).map(([name, title]) => (
          <a href={`#${name}`} aria-current={name === tab ? "page" : "false"}>
            {title}
            {name === "problems" && errors ? <span class="count">{formatCount(errors)}</span> : null}
          </a>
        ))}
      </nav>
      <output class={`badge ${style}`}>{text}</output>
      <button type="button" aria-label="Light / dark" title="Light / dark" onClick={toggleTheme}>
        <span class="half-moon" />
      </button>
    </header>
  );
}

function connectionOf(overview: Poll<Overview>): [style: string, text: string] {
  if (statusOf(overview) === 401) return ["waking", "token needed"];
  if (overview.error) return ["failing", "gateway unreachable"];
  if (overview.paused) return ["asleep", "paused"];
  if (!overview.value) return ["asleep", "connecting"];
  return overview.value.ready ? ["serving", "live"] : ["waking", "not ready"];
}

function toggleTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.setItem(THEME_KEY, (localStorage.getItem(THEME_KEY) ?? system) === "dark" ? "light" : "dark");
  applyTheme();
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "system";
}
