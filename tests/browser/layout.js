// Checks that a page fits a phone, a small window and a laptop.

import assert from "node:assert/strict";

const SIZES = [
  { width: 390, height: 760 },
  { width: 900, height: 600 },
  { width: 1280, height: 800 },
];

/**
 * @param {import("./harness.js").Tab} tab
 * @param {string} name for the screenshots
 * @param {{ width: number, height: number }[]} sizes
 */
export async function checkLayout(tab, name, sizes = SIZES) {
  const [usual, flaws] = [tab.page.viewportSize(), []];
  for (const size of sizes) {
    await tab.page.setViewportSize(size);
    await tab.screenshot(`${name}-${size.width}`);
    flaws.push(...(await tab.page.evaluate(findFlaws)).map((flaw) => `${name} at ${size.width}: ${flaw}`));
  }
  await tab.page.setViewportSize(usual);
  assert.deepEqual(flaws, []);
}

/** Runs in the page. It lists what needs sideways scrolling, and the controls and panels that lie on each other. */
function findFlaws() {
  const label = (element) => element.id || element.ariaLabel || element.textContent.slice(0, 20) || element.className;
  const shown = (selector) => [...document.querySelectorAll(selector)].filter((it) => it.checkVisibility());
  const scrollers = [document.documentElement, ...shown(".scroller")];
  const flaws = scrollers.filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => `${label(it)} scrolls`);
  // On a phone the page scrolls beneath the bar with Play. That hides a control only if it does so at the page's end.
  const offsets = scrollers.map((it) => it.scrollTop);
  for (const it of scrollers) it.scrollTo({ top: it.scrollHeight, behavior: "instant" });
  const parts = shown("button, input, select, a, .where, .hud li, .control, .stick, #playfield, .dev-panel").filter(
    // The admin's notice and a game's banners float over the page on purpose.
    (element) => !element.closest("#outcome, #hud-centre"),
  );
  for (const [index, one] of parts.entries()) {
    const a = one.getBoundingClientRect();
    if (a.left < -1 || a.right > document.documentElement.clientWidth + 1) flaws.push(`${label(one)} sticks out`);
    for (const other of parts.slice(index + 1).filter((other) => !one.contains(other))) {
      const b = other.getBoundingClientRect();
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const down = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (across > 2 && down > 2) flaws.push(`${label(one)} lies on ${label(other)}`);
    }
  }
  scrollers.forEach((it, index) => it.scrollTo({ top: offsets[index], behavior: "instant" }));
  return flaws;
}
