import { expect, test } from "bun:test";
import { addressProblem } from "../../src/model/addresses/address-rule.ts";

const OWN = {
  hosts: ["10.42.0.5", "10.42.1.9", "fd00:42::5"],
  listensOn: (port) => [8080, 9090].includes(port),
  serviceHosts: ["10.43.0.80"],
  gatewayServiceHosts: [],
};
const problem = (hosts, port = 80) =>
  addressProblem(
    hosts.map((host) => ({ host, port })),
    OWN,
  );

test.each(["127.0.0.1", "127.255.0.3", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1", "::ffff:7f00:1"])(
  "%s is loopback",
  (host) => expect(problem([host])).toEqual({ message: `${host} is a loopback address`, isGateway: false }),
);

test.each(["169.254.0.1", "::ffff:169.254.7.7", "fe80::1", "fe80::1%eth0", "febf::1", "fd00:ec2::1"])(
  "%s is link-local",
  (host) => expect(problem([host])).toEqual({ message: `${host} is a link-local address`, isGateway: false }),
);

test.each([
  ["10.42.0.5", 9090],
  ["10.42.1.9", 8080],
  ["::ffff:10.42.0.5", 8080],
  ["fd00:42:0::5", 9090],
  ["10.43.0.80", 443],
])("%s port %d is the gateway's", (host, port) => {
  expect(problem([host], port)).toEqual({ message: `port ${port} of ${host} is the gateway's own`, isGateway: true });
});

test.each([
  ["another pod, on a port that the gateway has too", "10.42.0.6", 9090],
  ["another program at the gateway's address", "10.42.0.5", 4180],
  ["a public address", "203.0.113.7", 443],
  ["a public IPv6 address", "2001:db8::1", 443],
])("%s may be called", (_, host, port) => expect(problem([host], port)).toBeUndefined());

test("one forbidden address among a name's addresses refuses it", () => {
  expect(problem(["203.0.113.7", "127.0.0.1"]).message).toBe("127.0.0.1 is a loopback address");
});
