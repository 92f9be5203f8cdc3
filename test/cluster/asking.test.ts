// The command line reaches an installed gateway's leader with nothing but a kubeconfig.
import { afterAll, expect, test } from "bun:test";
import { chmod } from "node:fs/promises";
import { join } from "node:path";
import { cli, startCli } from "../cli/support.ts";
import { eventually } from "../support/eventually.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { cleanUp, onCleanUp } from "./support/clean-up.ts";
import { createNamespace, kubectl } from "./support/cluster.ts";
import { installGateway } from "./support/gateway.ts";
import { ROOT } from "./support/shell.ts";
import { ingress, service } from "./support/workloads.ts";

afterAll(cleanUp);

const TOKEN = "a-token";

const team = await createNamespace("asking");
await team.apply(service("web"), ingress("web", "web.test"));
const gateway = await installGateway({ namespaces: [team], flags: [`--admin-token=${TOKEN}`] });
const { home } = gateway;
const manual = await Bun.file(join(ROOT, "docs/reference/commands.md")).text();
const ROLE = Bun.YAML.parse(/```yaml\n(apiVersion: rbac[^`]+)```/.exec(manual)[1]);
const admin = JSON.parse(await kubectl(["config", "view", "--flatten", "--minify", "-o", "json"]));

/** The kubeconfig of a user who has only these rules, and whose token comes from a credential plugin. */
async function userWith(name, rules) {
  const subjects = [{ kind: "ServiceAccount", name, namespace: home.name }];
  const metadata = { name };
  await home.apply(
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    { ...ROLE, metadata, rules },
    { apiVersion: ROLE.apiVersion, kind: "RoleBinding", metadata, subjects, roleRef: { kind: "Role", name } },
  );
  const apiVersion = "client.authentication.k8s.io/v1";
  const status = { token: (await home.kubectl("create", "token", name)).trim() };
  const exec = { apiVersion, command: "echo", args: [JSON.stringify({ apiVersion, kind: "ExecCredential", status })] };
  const { clusters } = admin;
  const contexts = [{ name, context: { cluster: clusters[0].name, user: name, namespace: home.name } }];
  return kubeconfigOf({ clusters, users: [{ name, user: { exec } }], contexts, "current-context": name });
}

async function kubeconfigOf(config) {
  const folder = tempFolder({ config: JSON.stringify(config) });
  onCleanUp(() => folder[Symbol.dispose]());
  return join(folder.path, "config");
}

const operator = await userWith("operator", ROLE.rules);
const [{ pod }] = await gateway.replicas();
await eventually(async () => expect((await gateway.admin("/healthz")).leader).toBe(true));
const named = ["--installation", home.name];
const ask = (kubeconfig, args, token = TOKEN) =>
  cli([...args, "--kubeconfig", kubeconfig], { ROUSE_ADMIN_TOKEN: token });

test.concurrent("a command needs only the Role in the manual", async () => {
  expect(await ask(operator, ["explain", "web.test", ...named])).toEqual({
    stdout: expect.stringMatching(/^Route: +Ingress asking-\w+\/web$/m),
    stderr: expect.stringContaining(`Asking the leader, pod ${home.name}/${pod.metadata.name}, through https://`),
    code: 0,
  });
});

test.concurrent("an administrator's context finds the installation, and the admin token is still checked", async () => {
  const contexts = [{ ...admin.contexts[0], context: { ...admin.contexts[0].context, namespace: home.name } }];
  const { stderr, code } = await ask(await kubeconfigOf({ ...admin, contexts }), ["get", "routes"], "other");
  expect(stderr).toContain(`Asking the leader, pod ${home.name}/`);
  expect(stderr).toContain("the admin token is wrong");
  expect(code).toBe(1);
});

test.concurrent("a user who may not forward ports is told so", async () => {
  const rules = ROLE.rules.filter(({ resources }) => !resources.includes("pods/portforward"));
  expect(await ask(await userWith("reader", rules), ["get", "routes", ...named])).toMatchObject({
    stderr: expect.stringMatching(/you need get and create on pods\/portforward in .*User "system:serviceaccount:/),
    code: 1,
  });
});

test.concurrent("the dashboard opens in the browser, and streams events", async () => {
  const opener = '#!/bin/sh\necho "$1" > "$0.url"\n';
  using bin = tempFolder({ "xdg-open": opener });
  await chmod(join(bin.path, "xdg-open"), 0o755);
  const child = startCli(["dashboard", "--kubeconfig", operator, ...named], {
    PATH: `${bin.path}:${process.env.PATH}`,
  });
  onCleanUp(() => child.kill());
  const url = Buffer.from((await child.stdout.getReader().read()).value).toString();
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\n$/);
  await eventually(async () => expect(await Bun.file(join(bin.path, "xdg-open.url")).text()).toBe(url));

  const get = (path, headers) => fetch(url.trim() + path, { headers, proxy: false });
  const authorized = { authorization: `Bearer ${TOKEN}` };
  const page = await get("");
  expect([page.status, page.headers.has("content-security-policy")]).toEqual([401, true]);
  expect(await page.text()).toEndWith("</html>");

  const events = await get("v1/events", authorized);
  expect(events.headers.get("content-type")).toStartWith("text/event-stream");
  const reader = events.body.getReader();
  expect((await reader.read()).done).toBe(false);
  await reader.cancel();
  expect(await (await get("v1/routes", authorized)).text()).toContain("web.test");
});
