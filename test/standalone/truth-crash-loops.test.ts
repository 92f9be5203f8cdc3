import { crashLoops } from "../scenarios/crash-loops.ts";
import { standaloneStage } from "./stage.ts";

crashLoops(await standaloneStage());
