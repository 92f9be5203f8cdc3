import { createServer } from "node:net";
import { FrameLog, join } from "../../http/http2/raw-frames.ts";
import { until } from "./rig.ts";

/**
 * A ready h2c instance whose frames the test reads and writes. Each connection is a `FrameLog` that can `send`, and is
 * greeted with `greeting`. `stream(path)` waits for the next request for that path.
 */
export async function rawH2cApp(rig, greeting, onFrame = () => {}) {
  const connections = [];
  const requests = [];
  const server = createServer((socket) => {
    const connection = Object.assign(new FrameLog(), { socket, send: (...frames) => socket.write(join(...frames)) });
    let seen = 0;
    connections.push(connection);
    socket.on("error", () => {}).setNoDelay();
    socket.on("data", (bytes) => {
      connection.feed(bytes);
      for (; seen < connection.frames.length; seen++) {
        const frame = connection.frames[seen];
        if (frame.type === "HEADERS") requests.push({ connection, frame, id: frame.id });
        onFrame(connection, frame);
      }
    });
    connection.send(greeting);
  });
  rig.wake(await rig.serve(server), { protocol: "h2c" });
  async function stream(path) {
    const place = () => requests.findIndex(({ frame }) => frame.fields?.[":path"] === path);
    await until(() => place() >= 0);
    return requests.splice(place(), 1)[0];
  }
  return { connections, stream };
}
