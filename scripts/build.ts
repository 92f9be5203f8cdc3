// Compiles the executable: dist/rouse (or the path given) for this machine, or with --all one for each platform.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type Build, build } from "bun";
import { dashboardBundle } from "../routes/dashboard-bundle.ts";

const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"] as const;
const ROOT = join(import.meta.dir, "..");

const { values, positionals } = parseArgs({ options: { all: { type: "boolean" } }, allowPositionals: true });
const outfile = positionals[0] ?? join(ROOT, "dist/rouse");

if (values.all) for (const platform of PLATFORMS) await compile(`${outfile}-${platform}`, `bun-${platform}`);
else await compile(outfile);

async function compile(outfile: string, target?: Build.CompileTarget): Promise<void> {
  await build({
    entrypoints: [join(ROOT, "src/main.ts"), join(ROOT, "src/proxy/passwords/worker.ts")],
    format: "esm",
    bytecode: true,
    // Each dynamic import becomes a chunk, so a gateway holds no code of the other commands or the other platform.
    splitting: true,
    minify: { whitespace: true, syntax: true },
    define: {
      EMBEDDED_DASHBOARD: JSON.stringify(await dashboardBundle()),
      PASSWORD_WORKER: JSON.stringify("./proxy/passwords/worker.js"),
    },
    // Without the last two, the executable would obey .env and bunfig.toml in the user's working directory.
    compile: { outfile, ...(target && { target }), autoloadDotenv: false, autoloadBunfig: false },
  });
  console.log(`Wrote ${outfile}`);
}
