import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A fresh self-signed certificate for `hosts`, in PEM. Its common name tells it from others. */
export function makeCertificate(commonName, hosts = [commonName]) {
  const folder = mkdtempSync(join(tmpdir(), "rouse-certificate-"));
  const [cert, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  const names = `subjectAltName=${hosts.map((host) => `DNS:${host}`).join(",")}`;
  const options = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2".split(" ");
  try {
    execFileSync(
      "openssl",
      [...options, "-subj", `/CN=${commonName}`, "-addext", names, "-out", cert, "-keyout", key],
      {
        stdio: "pipe",
      },
    );
    return { cert: readFileSync(cert, "utf8"), key: readFileSync(key, "utf8") };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
