import { once } from "node:events";
import { connect } from "node:http2";

/** A `node:http2` session that `using` closes. */
export function http2Session(url, options) {
  const session = connect(url, options).on("error", () => {});
  return Object.assign(session, { [Symbol.dispose]: () => session.destroy() });
}

/** Everything that comes back on a stream, once it has closed. */
export async function outcomeOf(stream) {
  const outcome = { interim: [] };
  const chunks = [];
  stream.on("headers", (headers) => outcome.interim.push(headers[":status"]));
  stream.on("response", (headers, flags) => Object.assign(outcome, { status: headers[":status"], headers, flags }));
  stream.on("trailers", (trailers) => Object.assign(outcome, { trailers }));
  stream.on("data", (chunk) => chunks.push(chunk));
  await new Promise((resolve) => stream.on("error", () => {}).on("close", resolve));
  const body = Buffer.concat(chunks);
  return { ...outcome, body, text: body.toString(), resetCode: stream.rstCode };
}

export function http2Request(session, headers, body) {
  if (body === undefined) return outcomeOf(session.request(headers));
  return outcomeOf(session.request({ ":method": "POST", ...headers }).end(body));
}

/** Writes a message and waits for the next one to come back. */
export async function roundTrip(duplex, message) {
  const answer = once(duplex, "data");
  duplex.write(message);
  return (await answer)[0];
}
