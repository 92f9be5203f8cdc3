import { expect, mock, test } from "bun:test";
import http from "node:http";
import http2 from "node:http2";
import { Field } from "../../src/http/field.ts";
import { arrivals, faultsOf, reply, startWithFilters } from "./support/filter-rig.ts";
import { GET, OK, Rig, request, until } from "./support/rig.ts";

const to = (revision) => ({ backend: { revision, port: "http" } });
const seenIn = (head) => [...head.matchAll(/^Seen: (.*)/gm)].map(([, name]) => name);

function broken() {
  throw new Error("injected");
}

/** Adds its name to the request and to the response. */
function marking(name) {
  return {
    onRequest: ({ head }) => void head.fields.push(Field.of("Seen", name)),
    onResponse: (head) => head.fields.push(Field.of("Seen", name)),
  };
}

const MARKING = {
  route: [({ source }) => marking(`route ${source.name}`)],
  target: [({ backend }) => marking(`target ${backend.revision}`)],
  revision: [() => marking("revision")],
};

test("a request meets its route's filters, its target's and its revision's, and the response goes back through them", async () => {
  await using rig = await startWithFilters(MARKING);
  const { client, upstream, head } = await rig.forward();
  expect(seenIn(head)).toEqual(["route app", "target app", "revision"]);
  upstream.send(OK);
  expect(seenIn(await client.take())).toEqual(["revision", "target app", "route app"]);
});

test.each([
  ["a backend", {}],
  ["a redirect", { backend: undefined, redirect: { status: 308, scheme: "https" } }],
  ["a backend that does not resolve", { backend: undefined }],
])("a route's filter answers in place of %s, and nothing is woken", async (_, target) => {
  const later = mock();
  const route = [() => ({ onRequest: () => reply(403, "No.") }), () => ({ onRequest: later })];
  await using rig = await startWithFilters({ route }, { target });
  expect(await rig.client().send(GET).take("No.")).toStartWith("HTTP/1.1 403 ");
  expect([arrivals(rig), later.mock.calls.length]).toEqual([0, 0]);
});

test("filters are compiled once, and again when their route or settings change", async () => {
  const [route, target, revision] = [mock(), mock(), mock()];
  await using rig = await startWithFilters({ route: [route], target: [target], revision: [revision] });
  await rig.app((_, response) => response.end("ok"));
  const client = rig.client();
  async function compiledAfterTwoRequests() {
    for (let round = 0; round < 2; round++) await client.send(GET).take("ok");
    return [route, target, revision].map((compile) => compile.mock.calls.length);
  }
  expect(await compiledAfterTwoRequests()).toEqual([1, 1, 1]);
  rig.route("app");
  expect(await compiledAfterTwoRequests()).toEqual([2, 2, 1]);
  rig.queue.settings = { ...rig.queue.settings };
  expect(await compiledAfterTwoRequests()).toEqual([2, 2, 2]);
});

test.each([
  ["its route's new backend is not guarded twice", (rig) => rig.route("app", {}, to("new")), "route app", 1],
  ["another route meets that one's guards", (rig) => [rig.router.replace("app", []), rig.route("new")], "route new", 2],
])("a held request that moves to %s", async (_, change, routeMark, guardRuns) => {
  const onRequest = mock();
  await using rig = await startWithFilters({ ...MARKING, route: [...MARKING.route, () => ({ onRequest })] });
  rig.client().send(GET);
  await until(() => rig.queue.queued === 1);
  const app = await rig.rawApp({ queue: rig.revision("new") });
  change(rig);
  await rig.clock.advance(200);
  expect(seenIn(await (await app.next()).take())).toEqual([routeMark, "target new", "revision"]);
  expect(onRequest).toHaveBeenCalledTimes(guardRuns);
});

test("after a held request has moved, its response goes to the same route filter that saw the request", async () => {
  function remembering() {
    const seen = new WeakSet();
    return {
      onRequest: (request) => void seen.add(request),
      onResponse: (head, request) => head.fields.push(Field.of("Seen", String(seen.has(request)))),
    };
  }
  await using rig = await startWithFilters({ route: [remembering] });
  const client = rig.client().send(GET);
  await until(() => rig.queue.queued === 1);
  await rig.app((_, response) => response.end("ok"), { queue: rig.revision("new") });
  rig.route("app", {}, to("new"));
  await rig.clock.advance(200);
  expect(seenIn(await client.take())).toEqual(["true"]);
});

test.each([
  ["its own Content-Type", [["content-type", "text/html"]], "text/html"],
  ["no Content-Type", [], "text/plain; charset=utf-8"],
])("a filter's reply with %s is sent with exactly one", async (_, headers, type) => {
  await using rig = await startWithFilters({
    route: [() => ({ onRequest: () => ({ ...reply(200, "Hi"), headers }) })],
  });
  const head = await rig.client().send(GET).take();
  expect([...head.matchAll(/^content-type: (.*)/gim)].map(([, value]) => value)).toEqual([type]);
});

test("a request that is handed over meets only its revision's filters again", async () => {
  await using follower = await startWithFilters(MARKING);
  await using leader = await startWithFilters(MARKING);
  await follower.handOverTo(leader);
  const app = await leader.rawApp();
  follower.client().send(GET);
  expect(seenIn(await (await app.next()).take())).toEqual(["route app", "target app", "revision", "revision"]);
});

test("a no-wake path is compared after the rewrite, also by the replica that is handed the request", async () => {
  await using follower = await Rig.start({ target: { rewrite: { path: { type: "full", value: "/healthz" } } } });
  await using leader = await Rig.start({ settings: { noWakePaths: ["/healthz"] } });
  await follower.handOverTo(leader);
  await follower.client().send(GET).take("Asleep.\n");
  expect(arrivals(leader, leader.queue)).toBe(0);
});

test("a held request that moves to a revision with its path as a no-wake path does not wake that", async () => {
  await using rig = await Rig.start();
  const client = rig.client().send(request("GET /healthz"));
  await until(() => rig.queue.queued === 1);
  const queue = rig.revision("new", { noWakePaths: ["/healthz"] });
  rig.route("app", {}, to("new"));
  await rig.clock.advance(200);
  await client.take("Asleep.\n");
  await rig.settled();
  expect(arrivals(rig, queue)).toBe(0);
});

test.each([
  ["a redirect", { backend: undefined, redirect: { status: 302 } }, true],
  ["a no-wake reply", {}, true],
  ["the error for a backend that does not resolve", { backend: undefined }, false],
])("whether a target's response edits apply to %s", async (_, target, edited) => {
  const responseHeaders = { add: [["Edited", "1"]] };
  await using rig = await Rig.start({ settings: { noWakePaths: ["/"] }, target: { ...target, responseHeaders } });
  expect((await rig.client().send(GET).take()).includes("Edited: 1")).toBe(edited);
});

test.each([
  ["is compiled", () => mock().mockImplementationOnce(broken)],
  ["sees the request", () => () => ({ onRequest: mock().mockImplementationOnce(broken) })],
])("a filter that throws when it %s ends one request with 500", async (_, make) => {
  await using rig = await startWithFilters({ route: [make()] });
  await rig.app((_, response) => response.end("ok"));
  const client = rig.client();
  expect(await client.send(GET).take(".\n")).toStartWith("HTTP/1.1 500 ");
  expect(await client.send(GET).take("ok")).toStartWith("HTTP/1.1 200 ");
  expect([arrivals(rig), faultsOf(rig)]).toEqual([1, [["request", 1]]]);
});

test.each([
  ["http1", http],
  ["h2c", http2],
])("a filter that throws at an %s response gives 500, and spares the request beside it", async (protocol, module) => {
  const onResponse = (_, { head }) => head.target === "/bad" && broken();
  await using rig = await startWithFilters({ route: [() => ({ onResponse })] });
  const held = Promise.withResolvers();
  const server = module.createServer(({ url }, response) =>
    url === "/" ? held.resolve(response) : response.end("no"),
  );
  rig.wake(await rig.serve(server), { protocol });
  const bystander = rig.client().send(GET);
  const response = await held.promise;
  const client = rig.client().send(request("GET /bad", "Connection: close"));
  expect(await client.rest()).toMatch(/^HTTP\/1.1 500 .*unexpected error\.\n$/s);
  response.end("ok");
  expect(await bystander.take("ok")).toStartWith("HTTP/1.1 200 ");
  await rig.settled();
  expect(faultsOf(rig)).toEqual([["request", 1]]);
});

test("a filter that throws at the gateway's own answer gives 500", async () => {
  await using rig = await startWithFilters({ route: [() => ({ onResponse: broken })] });
  const clients = [rig.client().send(GET), rig.client().send(GET)];
  await until(() => rig.queue.queued === 2);
  rig.queue.setRefusing(true);
  for (const client of clients) expect(await client.take()).toStartWith("HTTP/1.1 500 ");
  await rig.settled();
});
