import { truthfulStatus } from "../scenarios/truth.ts";
import { standaloneStage } from "./stage.ts";

truthfulStatus(await standaloneStage());
