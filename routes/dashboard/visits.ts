// Back and Forward return to where the user was. The browser cannot do that itself, because a page's rows come later.

/** What the user did at one entry of the browser's history. */
interface Visit {
  /** Absent until the user has left the entry. */
  scrollY?: number;
  /** For each list's first page, the tokens of the pages that the user has turned to. */
  turned: Map<string, string[]>;
}

const visits = new Map<number, Visit>();
let current = enter();

export function currentVisit(): Visit {
  return current;
}

/** Calls `show` whenever the address changes. */
export function followVisits(show: () => void): void {
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => {
    current.scrollY = scrollY;
    current = enter();
    show();
  });
}

function enter(): Visit {
  if (history.state === null) history.replaceState(Math.random(), "");
  const visit = visits.get(history.state) ?? { turned: new Map() };
  visits.set(history.state, visit);
  return visit;
}

/** Scrolls again each time that the page grows, until it is there, the user takes over, or the result is called. */
export function scrollBackTo(top: number): () => void {
  const done = new AbortController();
  const stop = (): void => {
    observer.disconnect();
    done.abort();
  };
  const observer = new ResizeObserver(() => {
    scrollTo(0, top);
    if (scrollY > top - 1) stop();
  });
  observer.observe(document.querySelector("main") as HTMLElement);
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, stop, { signal: done.signal });
  return stop;
}
