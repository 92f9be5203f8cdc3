import type { Command } from "commander";
import { DirectAdminApi } from "./gateway/admin-api.ts";
import { addChoiceOptions, choiceOf, chooseGateway } from "./gateway/choose.ts";
import { ask } from "./gateway/client.ts";
import { parsePort } from "./options/parsers.ts";
import { note } from "./text/output.ts";

interface DashboardOptions {
  port?: number;
  open: boolean;
}

const EXAMPLES = `
Examples:
  rouse dashboard
  rouse dashboard --context staging --installation rouse-internal
  rouse dashboard --port 9091 --no-open

If the gateway has an admin token, the page asks for it.`;

export function registerDashboard(program: Command): void {
  const command = program
    .command("dashboard")
    .description("open a gateway's dashboard in the browser")
    .option("--port <port>", "the port on 127.0.0.1 for a cluster's dashboard (default: any free one)", parsePort)
    .option("--no-open", "only print the address");
  addChoiceOptions(command).addHelpText("after", EXAMPLES).action(dashboard);
}

async function dashboard({ port = 0, open }: DashboardOptions, command: Command): Promise<void> {
  const api = await chooseGateway(choiceOf(command));
  // A missing right is then reported here, and not as a broken page.
  await ask({ api }, "/healthz");
  let url = `http://${api.name}/`;
  if (!(api instanceof DirectAdminApi)) {
    const { startRelay } = await import("./gateway/relay.ts");
    url = startRelay(api, port).url;
    note("The dashboard is served until you press Ctrl-C.");
  }
  process.stdout.write(`${url}\n`);
  if (open) openBrowser(url);
}

function openBrowser(url: string): void {
  const opener = process.platform === "darwin" ? "open" : "xdg-open";
  try {
    // Detached, so that Ctrl-C does not also close a browser that this has started.
    Bun.spawn([opener, url], { detached: true, stdio: ["ignore", "ignore", "ignore"] }).unref();
  } catch {
    note(`Cannot run ${opener}; open the address in a browser.`);
  }
}
