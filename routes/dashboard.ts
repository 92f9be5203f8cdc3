import { createRoute, type OpenAPIHono } from "@hono/zod-openapi";
import { dashboardBundle } from "./dashboard-bundle.ts";
import { BEARER_CHALLENGE, isAuthorized } from "./guards.ts";

interface Page {
  html: string;
  policy: string;
}

const dashboard = createRoute({
  method: "get",
  path: "/",
  operationId: "getDashboard",
  summary: "The dashboard",
  responses: { 200: { description: "One self-contained HTML page" } },
});

export function addDashboard(app: OpenAPIHono, token: string | undefined): void {
  let page: Promise<Page> | undefined;

  app.openapi(dashboard, async (c) => {
    page ??= buildPage();
    const { html, policy } = await page;
    c.header("Content-Security-Policy", policy);
    // The page holds no data, so it is sent with a 401 too. The browser shows it, and the page asks for the token.
    return (await isAuthorized(c, token)) ? c.html(html) : c.html(html, 401, BEARER_CHALLENGE);
  });
}

async function buildPage(): Promise<Page> {
  const { script, style } = await dashboardBundle();
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Rouse</title>
<link rel="icon" href="data:,">
<style>${style}</style>
<div id="app"></div>
<noscript>The dashboard needs JavaScript. The same data is at /v1/services and /v1/revisions.</noscript>
<script type="module">${script}</script>
</html>`;
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "connect-src 'self'",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ];
  return { html, policy: policy.join("; ") };
}

function hashOf(source: string): string {
  return `'sha256-${Bun.CryptoHasher.hash("sha256", source, "base64")}'`;
}
