import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { tempFolder } from "./temp-folder.ts";

const NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem".split(" ");

/**
 * A fresh certificate for `hosts`, in PEM. Its common name tells it from others. Without an `issuer` it is self-signed,
 * and can be the issuer of others. With one it can do that only if it is an `authority`, and `days` may be negative.
 * `extensions` are written as openssl takes them.
 */
export function makeCertificate(
  commonName,
  hosts = [commonName],
  { issuer, authority = false, days = 2, extensions = [] } = {},
) {
  using folder = tempFolder();
  const openssl = (...words) => execFileSync("openssl", words, { cwd: folder.path, stdio: "pipe" }).toString();
  const names = `subjectAltName=${hosts.map((host) => `DNS:${host}`).join(",")}`;
  const added = [...(hosts.length > 0 ? [names] : []), ...extensions].flatMap((text) => ["-addext", text]);
  const request = ["req", ...NEW_KEY, "-utf8", "-subj", `/CN=${commonName}`, ...added];
  const issue = () => {
    folder.write("issuer.pem", issuer.cert + issuer.key);
    openssl(...request, "-addext", `basicConstraints=CA:${authority}`, "-out", "request.pem");
    return openssl(...`x509 -req -in request.pem -CA issuer.pem -copy_extensions copy -days ${days}`.split(" "));
  };
  const cert = issuer ? issue() : openssl(...request, "-x509", "-days", String(days));
  return { cert, key: readFileSync(folder.pathOf("key.pem"), "utf8") };
}
