import { afterAll, expect, test } from "bun:test";
import { mkdtemp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ApiClient } from "../../../src/platform/kubernetes/api/client.ts";
import { Credentials } from "../../../src/platform/kubernetes/api/credentials.ts";
import { systemClock } from "../../../src/system-clock.ts";
import { cleanUp } from "../support/clean-up.ts";
import { createNamespace, kubectl, quietLogger } from "../support/cluster.ts";

afterAll(cleanUp);

const namespace = await createNamespace("credentials");
await namespace.kubectl("create", "serviceaccount", "tester");
const token = (await namespace.kubectl("create", "token", "tester")).trim();
const [{ cluster }] = JSON.parse(await kubectl(["config", "view", "--minify", "--flatten", "-o", "json"])).clusters;
const TESTER = `system:serviceaccount:${namespace.name}:tester`;

/** `user` is given the path of a file beside the kubeconfig, which `write` fills. */
async function connect(user, server = cluster) {
  const folder = await mkdtemp(join(process.env.TEST_SCRATCH, "credentials-"));
  const config = {
    "current-context": "c",
    contexts: [{ name: "c", context: { cluster: "c", user: "c" } }],
    clusters: [{ name: "c", cluster: server }],
    users: [{ name: "c", user: user(join(folder, "token")) }],
  };
  await writeFile(join(folder, "config"), JSON.stringify(config));
  const client = new ApiClient(new Credentials(join(folder, "config")), systemClock, quietLogger);
  const whoAmI = () =>
    client.json({ method: "POST", path: "/apis/authentication.k8s.io/v1/selfsubjectreviews", body: {} }).then(
      ({ status }) => status.userInfo.username,
      ({ message }) => message,
    );
  return { whoAmI, write: (text) => writeFile(join(folder, "token"), text) };
}

const PLUGIN = 'test -n "$KUBERNETES_EXEC_INFO" && printf \'{"status":{"token":"%s"}}\' $(cat "$0")';

test.each([
  ["a token file", () => ({ tokenFile: "token" })],
  [
    "a plugin",
    (file) => ({ exec: { apiVersion: "client.authentication.k8s.io/v1", command: "sh", args: ["-c", PLUGIN, file] } }),
  ],
])("%s is used, and read again after a refusal", async (_, user) => {
  const { whoAmI, write } = await connect(user);
  await write("expired\n");
  expect(await whoAmI()).toBe("Unauthorized");
  await write(`${token}\n`);
  expect(await whoAmI()).toBe(TESTER);
});

test("the server's certificate is checked", async () => {
  const { whoAmI } = await connect(() => ({ token }), { server: cluster.server });
  expect(await whoAmI()).toMatch(/certificate/);
});

test("with no credentials or a bad file, it says so and guesses no address", () => {
  expect(() => new Credentials(undefined, {})).toThrow("no Kubernetes credentials");
  expect(() => new Credentials("/no/such/file")).toThrow("cannot read the kubeconfig /no/such/file");
});
