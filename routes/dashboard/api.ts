const TOKEN_KEY = "rouse-token";

export class Unauthorized extends Error {}

let serverAheadMs = 0;

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

/** Kept for this tab only, and never in a URL. */
export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
}

/** The gateway's time, by which its samples are dated. */
export function serverNowMs(): number {
  return Date.now() + serverAheadMs;
}

/** Paths are relative, so that the page also works behind a prefix such as that of `kubectl proxy`. */
async function request(path: string, signal: AbortSignal): Promise<Response> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  // No header can carry it, so no gateway has it.
  if (token && /[^ -~]/.test(token)) throw new Unauthorized();
  const response = await fetch(path, { signal, headers: token ? { authorization: `Bearer ${token}` } : {} });
  if (response.status === 401) throw new Unauthorized();
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  // The header counts whole seconds, so only a large difference is a difference of clocks.
  const aheadMs = Date.parse(response.headers.get("date") ?? "") - Date.now();
  serverAheadMs = Math.abs(aheadMs) > 5_000 ? aheadMs : 0;
  return response;
}

export async function getJson<T>(path: string, signal: AbortSignal): Promise<T> {
  return (await request(path, signal)).json();
}

/** Resolves once the stream is open. Not an `EventSource`, which cannot send the token. */
export async function openEvents<T>(path: string, signal: AbortSignal): Promise<AsyncGenerator<T>> {
  return eventsOf<T>(await request(path, signal));
}

async function* eventsOf<T>({ body }: Response): AsyncGenerator<T> {
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice("data: ".length));
  }
}

export function pause(durationMs: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}
