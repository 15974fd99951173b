import axe from 'axe-core';
import { defineTool } from 'toolcrib';
import { expect, it } from 'vitest';
import { inBrowser, open, press, settled } from './browser.ts';
import { storedShop } from './shop.ts';
import { at, mount } from './site.ts';

const MARKUP = '<img src=x onerror="document.title=1">';
const ODD = `${MARKUP}\u202e\u200b\u{e0041}\u001b${'W'.repeat(120)}`;
const HIDDEN = /\p{Cf}|(?![\t\n])\p{Cc}/u;

const ITEM = {
  anyOf: [
    {
      type: 'object',
      properties: { note: { type: ['string', 'null'], default: ODD } },
      additionalProperties: { type: 'number' },
    },
    { type: 'number' },
  ],
};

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
      properties: { [ODD]: { enum: [ODD], description: ODD }, rest: {}, list: { type: 'array', items: ITEM } },
      required: [ODD],
    },
    summary: () => ODD,
    run: (args, call) => (args.list ? Promise.reject(new Error(ODD)) : call.suspend()),
  });
  const rules = [{ name: ODD, description: ODD, reason: ODD, tools: '*', action: 'ask', approvals: 2 }];
  const limits = [{ name: `budget${ODD}`, description: ODD, tools: '*', sum: () => 1, max: 2, every: '1d' }];
  const provenance = { [name]: { targets: { rest: ODD } } };
  const { toolbox } = await storedShop({ tools: [tool], rules, limits, provenance });
  const rest = Array.from({ length: 20 }).reduce((inner) => ({ [ODD]: [inner] }), ODD);
  const call = (key, args = { [ODD]: ODD, rest, list: [{ note: null, [MARKUP]: 1 }, 2] }) =>
    toolbox.call({ name, arguments: args }, { caller: { id: ODD, team: ODD }, conversationId: ODD, key });
  const vote = ({ approvalId }, id) => toolbox.approvals.approve(approvalId, { by: { id: id + ODD }, note: ODD });
  for (const [key, args] of [['a'], ['suspends', { [ODD]: ODD }]]) {
    const asked = await call(key, args);
    for (const id of ['by', 'and']) await vote(asked, id);
    await call(key, args);
  }
  await vote(await call('b'), 'by');
  await call('c', { [ODD]: 1 });
  await toolbox.disable(name, { by: { id: ODD, tenant: ODD }, reason: ODD });

  const address = await mount(toolbox);
  const page = await open(address, { user: 'dana', ...options });
  const openRecords = async () => {
    await page.locator('summary').first().waitFor();
    await page.locator('summary').evaluateAll((rows) => rows.map((row) => row.click()));
    await page.locator('details').last().locator('dl').first().waitFor();
  };
  for (const [place, prepare] of [
    ['approvals', () => press(page, 'Edit…').then(() => page.locator('form').waitFor())],
    ['interrupted', () => press(page, 'It took effect…')],
    ['suspended', () => page.getByRole('article').waitFor()],
    ['policy', () => Promise.all(['.meter', '.badge.bad'].map((part) => page.locator(part).waitFor()))],
    ['tools', () => page.locator('tbody').waitFor()],
    [
      `tool?name=${encodeURIComponent(name)}`,
      async () => {
        await press(page, 'Disable…');
        await press(page, 'Make the call');
        await page.locator('pre').waitFor();
      },
    ],
    ['audit?since=2020-01-01', () => page.locator('.ranking').first().waitFor().then(openRecords)],
    ['record?seq=2', () => page.locator('details[open] dl').first().waitFor()],
    [`conversation?id=${encodeURIComponent(ODD)}`, () => page.locator('.timeline').waitFor().then(openRecords)],
  ]) {
    await page.goto(at(address, place));
    await prepare();
    await settled(page);
    yield { page, place: place.split('?')[0] };
  }
}

/** What axe finds serious or critical. It is evaluated and not added as a script, which the page's CSP would refuse. */
async function seriousFaults(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'] }));
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html.slice(0, 160)}`));
}

for (const [name, width, settings] of [
  ['light, on a wide screen', 1280, {}],
  ['dark, at 320 pixels', 320, { dark: true }],
  ['with text twice as large, at 320 pixels', 320, { fontSize: 32 }],
]) {
  const suite = () =>
    it('keeps text as text, fits, and has no serious fault of accessibility', { timeout: 180_000 }, async () => {
      for await (const { page, place } of pages({ viewport: { width, height: 700 } })) {
        const text = await page.evaluate(() => document.title + document.body.textContent);
        expect(text, place).toContain(`${MARKUP}U+202EU+200BU+E0041U+001BWWW`);
        expect(text, place).not.toMatch(HIDDEN);
        expect(await page.locator('img').count(), place).toBe(0);
        const { scrollWidth, background, fontSize } = await page.evaluate(() => {
          const { backgroundColor, fontSize } = getComputedStyle(document.documentElement);
          return { scrollWidth: document.documentElement.scrollWidth, background: backgroundColor, fontSize };
        });
        expect.soft(scrollWidth, place).toBeLessThanOrEqual(width);
        expect(Number(/\d+/.exec(background)) < 128).toBe(settings.dark === true);
        expect(fontSize).toBe(`${settings.fontSize ?? 16}px`);
        expect.soft(await seriousFaults(page), place).toEqual([]);
      }
    });
  inBrowser(`every page, ${name}`, suite, settings);
}
