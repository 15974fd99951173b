import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { launch, pathOf } from './launch.ts';

/** `npm run test:firefox` sets the mode. */
const NAME = import.meta.env.MODE === 'firefox' ? 'firefox' : 'chromium';

let browser: Awaited<ReturnType<typeof launch>>;
let downloadsPath: string;

/** A suite that needs a browser. Without Chromium it is skipped with a word; Firefox was asked for, and must be there. */
export function inBrowser(name, suite, settings = {}) {
  if (NAME === 'chromium' && !pathOf(NAME)) {
    it(name, ({ skip }) => {
      process.stderr.write(`Skipped: ${name}. These tests need chromium on the PATH.\n`);
      skip();
    });
    return;
  }
  describe(name, () => {
    beforeAll(async () => {
      downloadsPath = mkdtempSync(join(tmpdir(), 'toolcrib-downloads-'));
      browser = await launch(NAME, { ...settings, downloadsPath });
    });
    afterAll(async () => {
      await browser?.close();
      rmSync(downloadsPath, { recursive: true, force: true });
    });
    suite();
  });
}

export const signIn = (context, url, user) =>
  context.addCookies([{ name: 'user', value: user, url: new URL(url).origin }]);

/**
 * Opens a page in a browser profile of its own. A script error, a breach of the CSP or a request elsewhere fails the
 * test. With `clock`, the test can stop the page's time or move it on.
 */
export async function open(url, { user, clock, ...options } = {}) {
  const context = await browser.newContext({ colorScheme: null, ...options });
  context.setDefaultTimeout(20_000);
  if (user) await signIn(context, url, user);
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content.Security.Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  page.on('request', (request) => {
    const { protocol, origin } = new URL(request.url());
    if (protocol !== 'data:' && origin !== new URL(url).origin) faults.push(request.url());
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  if (clock) await page.clock.install();
  await page.goto(url);
  return page;
}

export const eventually = (read) => expect.poll(read, { timeout: 20_000, interval: 30 });

const textOf = async (locator) => (await locator.allInnerTexts()).join(' | ').replace(/\s+/g, ' ').trim();

/** Waits for what a person reads in a part of the page, with white space run together. */
export const reading = (locator) => eventually(() => textOf(locator));

/** The same, but it has the page poll now, as it does when its tab comes to the front. */
export const readingAfterPoll = (locator) =>
  eventually(async () => {
    await locator.page().evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
    return textOf(locator);
  });

export const count = (locator) => eventually(() => locator.count());

/** Waits until each part of the page has its answer. A part that comes later would move the buttons below it. */
export function settled(page) {
  const unanswered = page.locator('.loading, [aria-busy=true], .switch > [role=status]:empty');
  return count(unanswered.or(page.locator('.chain', { hasText: /(Checking|Comparing) the chain/ }))).toBe(0);
}

/** Stops the page's time, so that an input comes "just after" a change however slow the machine is. */
export async function stopTime(page) {
  await count(page.locator('[aria-disabled]')).toBe(0);
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 5000);
}

/** Waits until all of an element is inside the window. */
export const inSight = (locator) =>
  eventually(() =>
    locator.evaluate((element) => {
      const { top, bottom } = element.getBoundingClientRect();
      return top >= -1 && bottom <= innerHeight + 1;
    }),
  ).toBe(true);

export const button = (scope, name) => scope.getByRole('button', { name, exact: true });
export const field = (scope, label) => scope.getByLabel(label, { exact: true });
/** By keyboard, which does not have to wait for a button that has just moved. */
export const press = (scope, name) => button(scope, name).press('Enter');
export const follow = (scope, name) => scope.getByRole('link', { name }).first().click();

/** By mouse. The console ignores a click on a button that has just moved, so the page must first hold still. */
export async function click(scope, name) {
  const target = button(scope, name);
  await target.waitFor();
  await settled(target.page());
  await target.click();
}

/** The path of the file that `act` has the browser save. Firefox reports no such download, so the folder is watched. */
export async function savedBy(act) {
  const before = readdirSync(downloadsPath);
  await act();
  const added = () => readdirSync(downloadsPath).filter((name) => !before.includes(name));
  const isWhole = (name) => !/\.(part|crdownload)$|^\./.test(name) && statSync(join(downloadsPath, name)).size > 0;
  await eventually(() => added().map(isWhole)).toEqual([true]);
  return join(downloadsPath, added()[0]);
}

/** Presses Tab until the control with this text has the focus. */
export async function tabTo(page, text, key = 'Tab') {
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press(key);
    const label = await page.evaluate(() => {
      const element = document.activeElement;
      return element.ariaLabel ?? (element.labels?.[0] ?? element).textContent;
    });
    if (text instanceof RegExp ? text.test(label) : label === text) return;
  }
  throw new Error(`The Tab key never reaches ${text}.`);
}
