// A workload that opens its port after START_MS, and answers each request with the time since the port opened.
import { listen, sleep } from "bun";

await sleep(Number(process.env.START_MS));
const openedAtMs = performance.now();
listen({
  hostname: "127.0.0.1",
  port: Number(process.env.PORT),
  socket: {
    data(socket): void {
      socket.end(`HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n${performance.now() - openedAtMs}`);
    },
  },
});
