import { defineTool } from 'toolcrib';
import { expect, it } from 'vitest';
import { latch } from '../support/stores.ts';
import { count, follow, inBrowser, open, press, reading, readingAfterPoll } from './browser.ts';
import { storedShop } from './shop.ts';
import { at, hangPoll, mount } from './site.ts';

async function interrupted(towns = ['Ghent']) {
  const { toolbox, call } = await storedShop();
  for (const town of towns) await call('book_courier', { stops: [{ town }] });
  const faults = {};
  const page = await open(at(await mount(toolbox, { faults }), 'interrupted'), { user: 'dana' });
  const card = page.getByRole('article').first();
  await card.waitFor();
  return { toolbox, faults, page, card };
}

inBrowser('the page of interrupted writes', () => {
  it('says what happened, keeps a reason through a link, and settles the write', async () => {
    const { toolbox, page, card } = await interrupted();
    const [{ handlerKey, reason }] = await toolbox.interrupted.list();
    await reading(card).toMatch(new RegExp(`town Ghent.*Key ${handlerKey}`));
    await reading(card).toContain(`What happened The model was told: ${reason}`);
    await press(card, 'It had no effect…');
    await card.getByLabel('How do you know?').fill('The courier has no booking.');
    await follow(card, 'See the records from then on');
    await page.locator('summary', { hasText: 'Interrupted' }).click();
    await reading(page.locator('details[open]')).toContain('socket hang up');
    await page.goBack();
    await press(card, 'Record that it had no effect');
    await reading(card.getByRole('status')).toContain('You recorded that it had no effect.');
    expect(await toolbox.audit.list({ kind: 'decision' })).toMatchObject([
      { outcome: 'not_applied', approver: 'dana', reason: 'The courier has no booking.' },
    ]);
    await page.reload();
    await reading(page.locator('main')).toContain('No write is in doubt');
  });

  it('tells whoever comes second who found what, and why', async () => {
    const { toolbox, faults, page, card } = await interrupted();
    await hangPoll(faults, 'interrupted');
    await press(card, 'It had no effect…');
    const [{ id }] = await toolbox.interrupted.list();
    await toolbox.interrupted.settle(id, { by: { id: 'sam' }, applied: true, reason: 'Booking 77 exists.' });
    await press(card, 'Record that it had no effect');
    await reading(card.getByRole('status')).toBe(
      'Your finding came too late, and was not recorded. sam recorded that it took effect. See the record Reason: Booking 77 exists.',
    );
    await follow(card, /^See the record$/);
    await reading(page.locator('details[open]')).toMatch(/Took effect.*Decided by sam/);
  });

  it('owns up to a finding whose answer was lost', async () => {
    const { faults, card } = await interrupted();
    await hangPoll(faults, 'interrupted');
    faults.settle = 'lose';
    await press(card, 'It took effect…');
    await press(card, 'Record that it took effect');
    await reading(card.getByRole('alert')).toContain('may have been recorded');
    delete faults.settle;
    await press(card, 'Record that it took effect');
    await reading(card.getByRole('status')).toMatch(/^You recorded that it took effect./);
    expect(await card.innerText()).not.toContain('not on the record');
  });

  it('offers no finding while the handler runs, and shows its late result', async () => {
    const end = latch();
    const tools = [
      defineTool({
        name: 'slow',
        description: 'Do it.',
        effect: 'write',
        inputSchema: {},
        timeout: 20,
        run: () => end,
      }),
    ];
    const { toolbox, call } = await storedShop({ tools, rules: [{ tools: '*', action: 'allow' }], limits: [] });
    expect((await call('slow', {})).status).toBe('interrupted');
    const page = await open(at(await mount(toolbox), 'interrupted'), { user: 'dana' });
    const card = page.getByRole('article');
    await reading(card.locator('footer')).toContain('Its handler is still at work');
    end.resolve('Booked as 77');
    await readingAfterPoll(card).toMatch(/Succeeded.*Booked as 77/);
    await press(card, 'It had no effect…');
    await reading(card.locator('form')).toContain('The tool itself reported later that this write succeeded.');
  });

  it('reaches every write, by a button or by search', async () => {
    const { page } = await interrupted([...Array.from({ length: 51 }, (_, i) => `Town ${i}`), 'Liège']);
    const cards = page.getByRole('article');
    await count(cards).toBe(50);
    await reading(page.locator('.count')).toBe('52 | 52');
    await press(page, 'Show the other 2');
    await count(cards).toBe(52);
    await page.getByRole('searchbox').fill('liege');
    await count(cards).toBe(1);
    await reading(cards).toContain('Liège');
  });
});
