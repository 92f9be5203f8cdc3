// Runs one row inside the cluster's network, and prints its lines as JSON. The cluster is thrown away afterwards, so a
// row removes only what would disturb later rows.
import { MEASUREMENTS } from "./rows.ts";

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));
const [name = "", settings = ""] = process.argv.slice(2);
const measure = await MEASUREMENTS[name]?.load();
console.log(JSON.stringify(await measure?.(JSON.parse(settings))));
process.exit(0);
