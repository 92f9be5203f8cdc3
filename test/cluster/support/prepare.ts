// Installs what every gateway on the shared cluster needs: Rouse's CRDs and class, and the Gateway API's CRDs.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { documents, kubectl } from "./cluster.ts";
import { installObjects, isShared } from "./gateway.ts";
import { ROOT } from "./shell.ts";

const apply = ["apply", "--server-side", "--force-conflicts", "-f"];
await kubectl([...apply, "-"], documents((await installObjects("unused")).filter(isShared)));

const gatewayApi = process.env.TEST_GATEWAY_API_CRDS ?? join(ROOT, "../shared/data/gateway-api");
if (existsSync(gatewayApi)) await kubectl([...apply, gatewayApi]);
else console.warn("TEST_GATEWAY_API_CRDS names no folder of CRDs: tests that need the Gateway API will be skipped");

await kubectl(["wait", "--for=condition=Established", "customresourcedefinitions", "--all"]);
