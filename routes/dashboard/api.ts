const TOKEN_KEY = "rouse-token";
/**
 * Three heartbeats of the event stream. A frozen gateway or a dead tunnel closes no connection, so a timeout is needed.
 */
const SILENCE_MS = 15_000;

export class Unauthorized extends Error {}

let answeredAtMs = Date.now();

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

/** The token is kept for this tab only, and never put in a URL. */
export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
}

/** The gateway's time at its last answer. Charts end there, so that a gateway that is away does not look idle. */
export function serverNowMs(): number {
  return answeredAtMs;
}

/** Paths are relative, so that the page also works behind a prefix such as that of `kubectl proxy`. */
async function request(path: string, signal: AbortSignal): Promise<Response> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  // A gateway's token is printable ASCII, so any other is wrong, and `fetch` may refuse to send it.
  if (token && /[^ -~]/.test(token)) throw new Unauthorized();
  const response = await inTime(fetch(path, { signal, headers: token ? { authorization: `Bearer ${token}` } : {} }));
  if (response.status === 401) throw new Unauthorized();
  if (!response.ok) throw new Error(`${path} answered ${response.status}`);
  // The Date header has whole seconds, so only a large difference shows that the two clocks disagree.
  const aheadMs = Date.parse(response.headers.get("date") ?? "") - Date.now();
  answeredAtMs = Date.now() + (Math.abs(aheadMs) > 5_000 ? aheadMs : 0);
  return response;
}

function inTime<T>(answer: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error("the gateway is silent")), SILENCE_MS);
    answer.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

export async function getJson<T>(path: string, signal: AbortSignal): Promise<T> {
  return (await request(path, signal)).json();
}

/** Resolves once the stream is open. An `EventSource` is not used because it cannot send the token. */
export async function openEvents<T>(path: string, signal: AbortSignal): Promise<AsyncGenerator<T>> {
  return eventsOf<T>(await request(path, signal));
}

async function* eventsOf<T>({ body }: Response): AsyncGenerator<T> {
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await inTime(reader.read()); !chunk.done; chunk = await inTime(reader.read())) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice("data: ".length));
  }
}

export function pause(durationMs: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}
