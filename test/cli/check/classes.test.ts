import { expect, test } from "bun:test";
import { classOptions } from "../../../src/cli/options/class.ts";
import { controllerNameOf } from "../../../src/manifest/names.ts";
import { tempFolder } from "../../support/temp-folder.ts";
import { cli } from "../support.ts";
import { ingress, object, WEB } from "./support.ts";

test("rouse check judges routes as the installation of a class would", async () => {
  const listeners = [{ name: "http", port: 80, protocol: "HTTP" }];
  const routesOf = (name, controllerName) => [
    ingress(name, {}, { ingressClassName: name }),
    object("GatewayClass", name, { spec: { controllerName } }, { namespace: undefined }),
    object("Gateway", name, { spec: { gatewayClassName: name, listeners } }),
    object("HTTPRoute", name, { spec: { parentRefs: [{ name }], hostnames: [`${name}.test`] } }),
  ];
  const objects = [WEB, ...routesOf("rouse", "rouse.dev/gateway"), ...routesOf("internal", "example.com/rouse")];
  using folder = tempFolder({ "all.yaml": objects.map((it) => `---\n${JSON.stringify(it)}\n`).join("") });
  const flags = ["--ingress-class=internal", "--controller-name=example.com/rouse"];
  const { stdout } = await cli(["check", "-f", folder.path, "-o", "json", ...flags]);
  const routes = JSON.parse(stdout).verdicts.filter(({ kind }) => kind === "Ingress" || kind === "HTTPRoute");
  expect(routes.map(({ kind, name, verdict }) => `${kind} ${name}: ${verdict}`).sort()).toEqual([
    "HTTPRoute internal: works",
    "HTTPRoute rouse: not served",
    "Ingress internal: works",
    "Ingress rouse: not served",
  ]);
});

test.each([
  ["--ingress-class", "", "lower-case"],
  ["--ingress-class", "Internal", "lower-case"],
  ["--ingress-class", "x".repeat(233), "at most 232 characters"],
  ["--controller-name", "internal", "a domain and a path"],
  ["--controller-name", `example.com/${"x".repeat(250)}`, "a domain and a path"],
])("%s refuses what the API server would", (flag, text, advice) => {
  const option = classOptions().find(({ long }) => long === flag);
  expect(() => option.parseArg(text)).toThrow(advice);
});

test("the longest class has a default controller that Kubernetes accepts", () => {
  const option = classOptions().find(({ long }) => long === "--ingress-class");
  expect(controllerNameOf(option.parseArg("x".repeat(232)))).toHaveLength(250);
});
