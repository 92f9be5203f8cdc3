// Installs what every gateway on the shared cluster needs: Rouse's CRDs and class, and the Gateway API's CRDs.
import { existsSync } from "node:fs";
import { documents, kubectl } from "./cluster.ts";
import { installObjects, isShared } from "./gateway.ts";
import { GATEWAY_API_CRDS } from "./shell.ts";

const apply = ["apply", "--server-side", "--force-conflicts", "-f"];
await kubectl([...apply, "-"], documents((await installObjects("unused")).filter(isShared)));

if (existsSync(GATEWAY_API_CRDS)) await kubectl([...apply, GATEWAY_API_CRDS]);
else console.warn("TEST_GATEWAY_API_CRDS names no folder of CRDs: tests that need the Gateway API will be skipped");

await kubectl(["wait", "--for=condition=Established", "customresourcedefinitions", "--all"]);
