const MOVES: Record<string, number> = { ArrowDown: 1, ArrowUp: -1 };

/** `/` goes to the filter, and the arrows move on from there through the rows. */
export function onKey(event: KeyboardEvent): void {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    if (!focusFilter()) {
      location.hash = "#workloads";
      addEventListener("hashchange", () => setTimeout(focusFilter), { once: true });
    }
    return;
  }
  const stops = [...document.querySelectorAll<HTMLElement>("input[type=search], .rows .title a")];
  const at = stops.indexOf(event.target as HTMLElement);
  const move = MOVES[event.key];
  const next = move && at >= 0 ? stops[at + move] : undefined;
  if (!next) return;
  event.preventDefault();
  next.focus();
}

function focusFilter(): boolean {
  const filter = document.querySelector<HTMLElement>("input[type=search]");
  filter?.focus();
  return filter !== null;
}

/** A link loses the focus when its row moves, as when a workload recovers. This gives the focus back to it. */
export function keepFocus(root: HTMLElement): void {
  let focused: string | null = null;
  const forget = (): void => {
    focused = null;
  };
  root.addEventListener("focusin", ({ target }) => {
    focused = (target as HTMLElement).getAttribute("href");
  });
  addEventListener("pointerdown", forget);
  addEventListener("hashchange", forget);
  new MutationObserver(() => {
    if (focused === null || document.activeElement !== document.body) return;
    root.querySelector<HTMLElement>(`main a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }).observe(root, { childList: true, subtree: true });
}
