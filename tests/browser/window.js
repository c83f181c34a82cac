// Windows of Chromium and Firefox, for checks that must hold in both. Puppeteer drives them, as Playwright needs a
// Firefox of its own.

import assert from "node:assert/strict";

import puppeteer from "puppeteer-core";

import { PATIENCE_MS, findBrowser, findChromium, until } from "./harness.js";

export function launchFirefox() {
  const executablePath = findBrowser("FIREFOX", ["firefox", "firefox-esr"]);
  return puppeteer.launch({ browser: "firefox", executablePath, timeout: 2 * PATIENCE_MS });
}

export function launchChromium() {
  return puppeteer.launch({ executablePath: findChromium(), args: process.getuid?.() === 0 ? ["--no-sandbox"] : [] });
}

export const BROWSERS = { Chromium: launchChromium, Firefox: launchFirefox };

/** A window with storage of its own, which must throw no error. */
export async function openWindow(t, browser, url) {
  const context = await browser.createBrowserContext();
  const [page, errors] = [await context.newPage(), []];
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => errors.push(error));
  t.after(() => context.close().then(() => assert.deepEqual(errors, [])));
  await page.goto(url);
  const has = (selector, text) => document.querySelector(selector)?.textContent.includes(text);
  // A page that is being replaced cannot be asked.
  const reads = (selector, text) => page.evaluate(has, selector, text).catch(() => false);
  return {
    page,
    click: (selector) => page.locator(selector).click(),
    sees: (selector, text) => until(`${selector} has "${text}"`, () => reads(selector, text)),
  };
}
