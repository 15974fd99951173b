import { memoryStore } from 'toolcrib';
import { it, onTestFinished, vi } from 'vitest';
import { follow, inBrowser, open, press, reading, readingAfterPoll } from './browser.ts';
import { payments } from './payments.ts';
import { storedPayments } from './shop.ts';
import { at, mount } from './site.ts';

inBrowser('suspended calls', () => {
  it('are listed, found and followed to their end, on the record too', async () => {
    const { toolbox, call, tickets } = await storedPayments();
    for (const year of [2025, 2026]) await call('export_ledger', { year });
    const page = await open(await mount(toolbox), { user: 'ada' });
    await reading(page.locator('.tabs')).toContain('Suspended 2');
    await follow(page, /Suspended/);
    const cards = page.getByRole('article');
    await reading(cards.locator('.keys code')).toBe('2025 | 2026');
    await page.getByRole('searchbox').fill('ann 2026');
    await reading(cards).toMatch(/^export_ledger[^|]*2026[^|]*It waits for its result, and expires in 7 days.$/);

    await toolbox.complete(tickets[1], { result: 'ledger.csv' });
    await readingAfterPoll(cards.getByRole('status')).toBe('It has ended: Succeeded See the record');
    await follow(cards, 'See the record');
    await reading(page.locator('details[open]')).toMatch(/Was suspended · year: 2026.*went on elsewhere.*ledger.csv/);
    await reading(page.locator('.outcome')).toContain('Succeeded | Running elsewhere | Write started');
  });

  it('lead to the interrupted writes once they expire, where erased data is marked too', async () => {
    const { toolbox, call } = payments(memoryStore());
    await call('export_ledger', { year: 2025 });
    const page = await open(at(await mount(toolbox), 'suspended'), { user: 'ada' });
    const card = page.getByRole('article');
    await reading(card).toContain('It waits for its result');
    vi.setSystemTime(Date.now() + 8 * 86_400_000);
    onTestFinished(() => vi.useRealTimers());
    await readingAfterPoll(card).toContain('It no longer waits, and no result is on the record.');
    await follow(card, 'Interrupted');
    await reading(card).toMatch(/2025.*What happened/);
    await toolbox.audit.erase({ caller: 'ann' }, { by: { id: 'dpo' } });
    await readingAfterPoll(card).toContain('The data of this call was erased.');
  });

  it('are marked once their data is erased', async () => {
    const { toolbox, call } = await storedPayments();
    await call('export_ledger', { year: 2025 });
    const page = await open(at(await mount(toolbox), 'suspended?q=2025'), { user: 'ada' });
    await reading(page.getByRole('article')).toContain('2025');
    await toolbox.audit.erase({ caller: 'ann' }, { by: { id: 'dpo' } });
    await readingAfterPoll(page.getByRole('article')).toContain('The data of this call was erased.');
  });

  it('are not called a failure when they are tried, nor a disabled tool a limit', async () => {
    const { toolbox } = await storedPayments();
    const page = await open(at(await mount(toolbox), 'tool?name=export_ledger'), { user: 'dana' });
    await press(page, 'Make the call');
    await reading(page.locator('.stages .wait')).toBe('Run It is suspended, and its work goes on elsewhere');
    await toolbox.disable('export_ledger', { by: { id: 'sam' } });
    await page.getByLabel('year').fill('2020');
    await press(page, 'Make the call');
    await reading(page.locator('.stages .bad')).toBe('Limits The tool is disabled');
  });
});
