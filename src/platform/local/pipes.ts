import { closeSync, constants, mkdtempSync, openSync, rmdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";

export interface Pipe {
  reader: Readable;
  /** For a child to inherit. The caller closes it. */
  writeFd: number;
}

/**
 * Pipes for a process's standard output and error. What `spawn` calls a pipe is a socket, on which Linux refuses to
 * open `/dev/stdout`, and many programs that are made for containers log to that file. Returns no pipes on other
 * systems, or if they cannot be made. The caller then uses sockets.
 */
export async function openOutputPipes(): Promise<Pipe[]> {
  if (process.platform !== "linux") return [];
  const pipes: Pipe[] = [];
  try {
    const folder = mkdtempSync(join(tmpdir(), "rouse-pipes-"));
    const paths = [join(folder, "stdout"), join(folder, "stderr")];
    try {
      await Bun.spawn(["mkfifo", ...paths], { stdio: ["ignore", "ignore", "ignore"] }).exited;
      for (const path of paths) pipes.push(openPipe(path));
    } finally {
      // Remove each file by name, because listing the folder would need a file descriptor, and none may be left.
      for (const path of paths) rmSync(path, { force: true });
      rmdirSync(folder);
    }
  } catch {
    // There is no `mkfifo`, no temporary folder to write to, or no descriptor left.
  }
  return pipes;
}

function openPipe(path: string): Pipe {
  const readFd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const writeFd = openSync(path, constants.O_WRONLY);
    return { reader: Readable.fromWeb(Bun.file(readFd).stream()).once("close", () => closeSync(readFd)), writeFd };
  } catch (error) {
    closeSync(readFd);
    throw error;
  }
}
