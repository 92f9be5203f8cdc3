import { expect } from "bun:test";
import { eventually, HANG_MS } from "../../support/eventually.ts";

// The headless shell comes first: the full browser also starts processes for each window's toolbar, which doubles the time.
export const chromiumPath = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
  .map((name) => Bun.which(name))
  .find(Boolean);

export async function launchChromium(...flags) {
  const { chromium } = await import("playwright-core");
  return chromium.launch({ executablePath: chromiumPath, args: ["--disable-gpu", "--disable-quic", ...flags] });
}

export async function openPage(browser, options) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(HANG_MS);
  return page;
}

/** Waits until the first element that the selector finds has all of these texts. */
export function shows(page, selector, ...texts) {
  return eventually(async () => {
    const shown = await page.innerText(selector);
    for (const text of texts) expect(shown).toContain(text);
  });
}
