import { afterAll } from "bun:test";
import { truthfulStatus } from "../scenarios/truth.ts";
import { cleanUp } from "./support/clean-up.ts";
import { clusterStage } from "./truth-stage.ts";

afterAll(cleanUp);
truthfulStatus(await clusterStage());
