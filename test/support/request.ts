import { request as httpRequest } from "node:http";

/** One HTTP/1.1 request on its own connection. `fetch` would let only 256 be in flight. */
export function request(address, host, path = "/", { method = "GET", headers = {}, body, signal } = {}) {
  return new Promise((resolve, reject) => {
    const options = { method, path, headers: { host, ...headers }, agent: false, signal };
    const outgoing = httpRequest(`http://${address}`, options, (response) => {
      const chunks = [];
      response.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
      response.on("end", () => {
        const text = Buffer.concat(chunks).toString();
        const json = response.headers["content-type"]?.includes("json") ? JSON.parse(text) : undefined;
        resolve({ status: response.statusCode, headers: response.headers, text, json });
      });
    });
    outgoing.on("error", reject).end(body);
  });
}

export function times(count, make) {
  return Promise.all(Array.from({ length: count }, (_, index) => make(index)));
}

/** `{ 200: 49, 503: 1 }`, which says more in a failure than a list does. */
export function tally(values) {
  const counts = {};
  for (const value of values) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

/** Keeps `clients` requests going until `stop`, which gives every answer. A failed connection is an answer too. */
export function steadyLoad(send, clients = 4) {
  const answers = [];
  let running = true;
  const done = times(clients, async () => {
    while (running) {
      answers.push(await send().catch((error) => ({ status: error.message })));
      await Bun.sleep(40);
    }
  });
  async function stop() {
    running = false;
    await done;
    return answers;
  }
  return { answers, stop, [Symbol.asyncDispose]: stop };
}
