import { join } from "node:path";

export interface DashboardBundle {
  script: string;
  style: string;
}

/** Defined by scripts/build.ts. */
declare const EMBEDDED_DASHBOARD: DashboardBundle | undefined;

/** The browser's code: embedded in the executable, and bundled on demand when running from source. */
export async function dashboardBundle(): Promise<DashboardBundle> {
  if (typeof EMBEDDED_DASHBOARD !== "undefined") return EMBEDDED_DASHBOARD;
  const [script, style] = await Promise.all([bundle("main.tsx"), bundle("style.css")]);
  return { script, style };
}

async function bundle(file: string): Promise<string> {
  const { outputs } = await Bun.build({
    entrypoints: [join(import.meta.dir, "dashboard", file)],
    target: "browser",
    minify: true,
    jsx: { runtime: "automatic", importSource: "hono/jsx/dom", development: false },
  });
  return new Blob(outputs).text();
}
