const TOKEN_KEY = "rouse-token";
/** A frozen gateway or a dead tunnel closes no connection, so a timeout is needed. */
const SILENCE_MS = 15_000;

/** The gateway has answered, but not with 200. */
export class Refused extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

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

/** Leaves out the parameters that are empty. */
export function withQuery(path: string, query: Record<string, string | undefined>): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Paths are relative, so that the page also works behind a prefix such as that of `kubectl proxy`. */
export async function getJson<T>(path: string, unwanted: AbortSignal): Promise<T> {
  const token = sessionStorage.getItem(TOKEN_KEY);
  // A gateway's token is printable ASCII, so any other is wrong, and `fetch` may refuse to send it.
  if (token && /[^ -~]/.test(token)) throw new Refused(401, "the admin token is wrong");
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(new Error("the gateway is silent")), SILENCE_MS);
  try {
    const signal = AbortSignal.any([unwanted, silence.signal]);
    const response = await fetch(path, { signal, headers: token ? { authorization: `Bearer ${token}` } : {} });
    if (!response.ok) {
      const { error = `status ${response.status}` } = await response.json().catch(() => ({}));
      throw new Refused(response.status, error);
    }
    // The Date header has whole seconds, so only a large difference shows that the two clocks disagree.
    const aheadMs = Date.parse(response.headers.get("date") ?? "") - Date.now();
    answeredAtMs = Date.now() + (Math.abs(aheadMs) > 5_000 ? aheadMs : 0);
    return await response.json();
  } finally {
    clearTimeout(timer);
  }
}
