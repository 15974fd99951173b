import { createToolbox, defineTool } from 'toolcrib';
import { expect, it } from 'vitest';
import { inChromium, open, press, reading } from './browser.ts';
import { mount } from './site.ts';

const MARKUP = '<img src=x onerror="document.title=1">';
const ODD = `${MARKUP}\u202e\u200b\u{e0041}\u001b${'W'.repeat(120)}`;
const HIDDEN = /\p{Cf}|(?![\t\n])\p{Cc}/u;

/** Every page, full of text that tries to be markup, to hide and to overflow. */
async function* pages(options) {
  const name = `send${ODD}`;
  const tool = defineTool({
    name,
    description: ODD,
    effect: 'write',
    stage: ODD,
    inputSchema: {
      type: 'object',
      properties: { [ODD]: { enum: [ODD], description: ODD }, rest: {} },
      required: [ODD],
    },
    run: () => Promise.reject(new Error(ODD)),
  });
  const rules = [{ name: ODD, description: ODD, reason: ODD, tools: '*', action: 'ask' }];
  const toolbox = createToolbox({ tools: [tool], rules });
  const rest = Array.from({ length: 20 }).reduce((inner) => ({ [ODD]: [inner] }), ODD);
  const call = (key, args = { [ODD]: ODD, rest }) =>
    toolbox.call({ name, arguments: args }, { caller: { id: ODD, team: ODD }, conversationId: ODD, key });
  await toolbox.approvals.approve((await call('a')).approvalId, { by: { id: `by${ODD}` } });
  await call('a');
  await call('b');
  await call('c', { [ODD]: 1 });

  const address = await mount(toolbox);
  const page = await open(address, { user: 'dana', ...options });
  const openRecords = async () => {
    await page.locator('summary').first().waitFor();
    await page.locator('summary').evaluateAll((rows) => rows.map((row) => row.click()));
    await page.locator('details').last().locator('dl').first().waitFor();
  };
  for (const [place, prepare] of [
    ['approvals', () => press(page, 'Edit…')],
    ['interrupted', () => press(page, 'It took effect…')],
    ['tools', () => page.locator('tbody').waitFor()],
    [
      `tool?name=${encodeURIComponent(name)}`,
      () => press(page, 'Make the call').then(() => page.locator('pre').waitFor()),
    ],
    ['audit', () => page.locator('.ranking').first().waitFor().then(openRecords)],
    [`conversation?id=${encodeURIComponent(ODD)}`, () => page.locator('.timeline').waitFor().then(openRecords)],
  ]) {
    await page.goto(`${address}#/${place}`);
    await prepare();
    yield { page, place: place.split('?')[0] };
  }
}

/** The least contrast between any text and what is behind it, as WCAG defines it. Runs in the page. */
function leastContrast() {
  const canvas = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) Object.assign(canvas, { fillStyle: colour }).fillRect(0, 0, 1, 1);
    const linear = (byte) => (byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map(linear);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const behind = (element) =>
    element ? [...behind(element.parentElement), getComputedStyle(element).backgroundColor] : [];
  const ratios = [...document.querySelectorAll('body *')]
    .filter((element) => element.checkVisibility() && [...element.childNodes].some((node) => node.data?.trim()))
    .map((element) => luminance([getComputedStyle(element).color]) / luminance(behind(element)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}

inChromium('every page', () => {
  it.each([
    ['light', 1280],
    ['dark', 340],
  ])('keeps text as text, and is legible in %s at %i pixels', async (colorScheme, width) => {
    for await (const { page, place } of pages({ colorScheme, viewport: { width, height: 700 } })) {
      const text = await page.evaluate(() => document.title + document.body.textContent);
      expect(text, place).toContain(`${MARKUP}U+202EU+200BU+E0041U+001BWWW`);
      expect(text, place).not.toMatch(HIDDEN);
      expect(await page.locator('img').count(), place).toBe(0);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), place).toBeLessThanOrEqual(width);
      expect(await page.evaluate(leastContrast), place).toBeGreaterThanOrEqual(4.5);
      const background = await page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor);
      expect(Number(/\d+/.exec(background)) > 128 ? 'light' : 'dark').toBe(colorScheme);
    }
  });

  it('says so when the login has lapsed, or the server has gone', async () => {
    const page = await open(await mount(createToolbox({ tools: [] })), { user: 'dana' });
    await reading(page.locator('main')).toContain('Nothing is waiting');
    const comeBack = () => page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
    await page.context().setOffline(true);
    await comeBack();
    await reading(page.getByRole('alert')).toBe('The server did not answer. Check that it is still running.');
    await page.context().clearCookies();
    await page.context().setOffline(false);
    await comeBack();
    await reading(page.locator('main')).toContain('You are not signed in');
  });
});
