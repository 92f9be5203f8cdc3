// Compiles the executable dist/rouse.
import { build } from "bun";

await build({
  entrypoints: ["src/main.ts"],
  format: "esm",
  bytecode: true,
  minify: { whitespace: true, syntax: true },
  // Without these, the executable would obey .env and bunfig.toml in the user's working directory.
  compile: { outfile: process.argv[2] ?? "dist/rouse", autoloadDotenv: false, autoloadBunfig: false },
});
