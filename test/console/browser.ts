import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)))
  .find((path) => existsSync(path));

let browser: Awaited<ReturnType<typeof chromium.launch>>;

/** A suite that needs Chromium. Where there is none, it is skipped with a word. */
export function inChromium(name, suite) {
  if (!executablePath) {
    it(name, ({ skip }) => {
      process.stderr.write(`Skipped: ${name}. These tests need chromium on the PATH.\n`);
      skip();
    });
    return;
  }
  describe(name, () => {
    beforeAll(async () => {
      // Chromium would start a process for the address bar of each new profile.
      browser = await chromium.launch({
        executablePath,
        args: ['--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup'],
      });
    });
    afterAll(() => browser?.close());
    suite();
  });
}

/** Opens a page in a browser profile of its own. A script error, a breach of the CSP or a request elsewhere fails the test. */
export async function open(url, { user, ...options } = {}) {
  const context = await browser.newContext(options);
  if (user) await context.addCookies([{ name: 'user', value: user, url: new URL(url).origin }]);
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  page.on('request', (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return page;
}

/** Waits for what a person reads in a part of the page, with white space run together. */
export function reading(locator) {
  const read = async () => (await locator.allInnerTexts()).join(' | ').replace(/\s+/g, ' ').trim();
  return expect.poll(read, { timeout: 20_000, interval: 20 });
}

export const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
export const follow = (scope, name) => scope.getByRole('link', { name }).first().click();

/** Presses Tab until the control with this text has the focus. */
export async function tabTo(page, text) {
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press('Tab');
    const label = await page.evaluate(() => {
      const element = document.activeElement;
      return element.ariaLabel ?? (element.labels?.[0] ?? element).textContent;
    });
    if (text instanceof RegExp ? text.test(label) : label === text) return;
  }
  throw new Error(`The Tab key never reaches ${text}.`);
}
