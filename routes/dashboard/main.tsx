import { render, useEffect, useState } from "hono/jsx/dom";
import type { JSX } from "hono/jsx/dom/jsx-runtime";
import { hasToken, setToken } from "./api.ts";
import { onListKey } from "./list.tsx";
import { Overview } from "./overview.tsx";
import { type Connection, Store } from "./store.ts";

const THEME_KEY = "rouse-theme";

const CONNECTIONS: Record<Connection, [style: string, text: string]> = {
  connecting: ["asleep", "connecting"],
  live: ["serving", "live"],
  lost: ["failing", "gateway unreachable: this may be out of date"],
  locked: ["waking", "token needed"],
};

function App({ store }: { store: Store }): JSX.Element {
  const [, setVersion] = useState(0);
  useEffect(() => {
    store.onChange = () => setVersion((version) => version + 1);
    addEventListener("hashchange", store.onChange);
    void store.follow();
  }, []);
  const { connection } = store;
  const [style, text] = CONNECTIONS[connection];
  return (
    <div class="app">
      <header class="top">
        <h1>Rouse</h1>
        <output class={`badge ${style}`}>{text}</output>
        <button type="button" onClick={toggleTheme}>
          Light / dark
        </button>
      </header>
      {connection === "locked" ? <TokenForm /> : null}
      {connection === "live" || connection === "lost" ? <Overview store={store} hash={location.hash} /> : null}
    </div>
  );
}

function TokenForm(): JSX.Element {
  function submit(event: Event): void {
    event.preventDefault();
    setToken(String(new FormData(event.target as HTMLFormElement).get("token")).trim());
    location.reload();
  }
  return (
    <form class="card token" onSubmit={submit}>
      <label for="token">Admin token</label>
      <input id="token" name="token" type="password" required autofocus />
      <button type="submit">Open the dashboard</button>
      <p class="muted">{hasToken() ? "That token was refused." : "This gateway was started with --admin-token."}</p>
    </form>
  );
}

function toggleTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.setItem(THEME_KEY, (localStorage.getItem(THEME_KEY) ?? system) === "dark" ? "light" : "dark");
  applyTheme();
}

function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(THEME_KEY) ?? "system";
}

applyTheme();
addEventListener("keydown", onListKey);
render(<App store={new Store()} />, document.getElementById("app") as HTMLElement);
