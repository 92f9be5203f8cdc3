// Runs the proxies of the `http1` row until its input ends, and prints the process and port of each as one line of JSON.
import { HTTP1 } from "../cpu.ts";
import { Stage } from "../stage.ts";

await using stage = await Stage.start(JSON.parse(process.argv[2] as string), HTTP1);
console.log(JSON.stringify(stage.contenders.map(({ name, server, port }) => ({ name, pid: server.pid, port }))));
await Bun.stdin.text();
