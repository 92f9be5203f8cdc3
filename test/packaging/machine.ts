import { expect } from "bun:test";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { eventually } from "../support/eventually.ts";
import { request } from "../support/request.ts";

const ROOT = join(import.meta.dir, "../..");
const RUNTIMES = { node: ["node", "npm", "npx"], bun: ["bun"] };

/** The environment that keeps the caches and logs of npm, Bun and Helm in a folder, and out of the user's home. */
export function cachesIn(folder) {
  return { npm_config_cache: join(folder, "npm"), BUN_INSTALL_CACHE_DIR: join(folder, "bun"), XDG_CACHE_HOME: folder };
}

/**
 * A scratch folder with a fresh clone in it, and a PATH with the system's tools and just one JavaScript runtime.
 * Machines that share the folder `downloads` fetch each package only once.
 */
export async function machineWith(runtime, downloads) {
  const home = mkdtempSync(join(tmpdir(), "rouse-packaging-"));
  const [tools, clone, prefix] = ["tools", "clone", "prefix"].map((name) => join(home, name));
  mkdirSync(tools);
  const system = new Set([...readdirSync("/bin"), ...readdirSync("/usr/bin")]);
  for (const name of [...system.values().filter((name) => !/^(node|np[mx]|bun)/.test(name)), ...RUNTIMES[runtime]]) {
    const path = name === "bun" ? process.execPath : Bun.which(name);
    if (path) symlinkSync(path, join(tools, name));
  }

  // What the `npm run` above us sets would point a nested npm at the checkout, and tell Bun that there is a Node.
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(NODE$|npm_(node_execpath|execpath|package|lifecycle|config_(local_|global_)?prefix))/.test(name),
  );
  const env = {
    ...Object.fromEntries(inherited),
    ...cachesIn(downloads),
    TMPDIR: home,
    PATH: `${prefix}/bin:${tools}`,
    npm_config_prefix: prefix,
    XDG_STATE_HOME: `${prefix}/state`,
  };
  const spawn = (command, cwd) => Bun.spawn(["sh", "-c", command], { cwd, env, stderr: "pipe", detached: true });

  async function sh(command, cwd = clone) {
    const child = spawn(command, cwd);
    const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
    if (code !== 0) throw new Error(`${command} exited with ${code}:\n${(stdout + stderr).slice(-3_000)}`);
    return stdout;
  }

  /** Starts a gateway on free ports, and resolves once it listens. */
  async function start(command, cwd = clone) {
    const child = spawn(`ROUSE_LISTEN=127.0.0.1:0 ROUSE_ADMIN=127.0.0.1:0 exec ${command}`, cwd);
    let log = "";
    const write = (bytes) => {
      log += Buffer.from(bytes);
    };
    void child.stderr.pipeTo(new WritableStream({ write }));
    const addressOf = (name) => new RegExp(`"listener":"${name}","address":"(.*?)"`).exec(log)?.[1];
    await eventually(() => expect(addressOf("admin") ?? child.exitCode).not.toBeNull(), 300_000);
    expect(log).toContain("listening");
    return {
      child,
      request: (host, headers) => request(addressOf("http"), host, "/", { headers }),
      admin: (path) => request(addressOf("admin"), "localhost", path),
      [Symbol.dispose]: () => child.exitCode ?? process.kill(-child.pid, "SIGKILL"),
    };
  }

  // The work tree and not HEAD, so that a change can be tried before it is committed.
  for (const file of (await sh("git ls-files --cached --others --exclude-standard", ROOT)).trim().split("\n")) {
    if (existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(clone, file));
  }
  await sh("git init -q && git add . && git -c user.name=test -c user.email=test@localhost commit -qm test");
  return { home, clone, sh, start, [Symbol.dispose]: () => rmSync(home, { recursive: true, force: true }) };
}
