import { afterAll } from "bun:test";
import { crashLoops } from "../scenarios/crash-loops.ts";
import { cleanUp } from "./support/clean-up.ts";
import { clusterStage } from "./truth-stage.ts";

afterAll(cleanUp);
crashLoops(await clusterStage({ gunicorn: Bun.which("gunicorn") !== null }));
