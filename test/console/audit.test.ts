import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { memoryStore, sqliteStore } from 'toolcrib/store';
import { expect, it, onTestFinished, vi } from 'vitest';
import { project } from '../support/cli.ts';
import { DatabaseSync } from '../support/stores.ts';
import { follow, inChromium, open, press, reading, tabTo } from './browser.ts';
import { shop } from './shop.ts';
import { mount } from './site.ts';

async function audit() {
  const file = join(project(), 'crib.db');
  const { toolbox, call } = shop({ store: sqliteStore(file) });
  onTestFinished(() => toolbox.close());
  const talk = { conversationId: 'talk-1', caller: { id: 'agent-9' } };
  await call('get_order', { orderId: '1042' }, talk);
  await Promise.all(Array.from({ length: 55 }, () => call('get_order', { orderId: 'A-1000' })));
  await call('get_order', { orderId: 'A-1042' }, talk);
  await call('book_courier', { stops: [{ town: 1 }] });
  await call('book_courier', { stops: [{ town: 'Ghent' }, {}] });
  await call('book_courier', { stops: [{ town: 'Ghent' }] }, talk);
  const page = await open(`${await mount(toolbox)}#/audit`, { user: 'ada' });
  return { toolbox, file, page, panel: (name) => page.getByRole('region', { name }) };
}

async function downloadBy(page, button) {
  const [download] = await Promise.all([page.waitForEvent('download'), press(page, button)]);
  return download.path();
}

const count = (locator) => expect.poll(() => locator.count(), { timeout: 20_000 });

inChromium('the audit pages', () => {
  it('plots calls by outcome, and ranks the tools and fields that are most often wrong', async () => {
    const { page, panel } = await audit();
    await reading(page.locator('.legend')).toBe('Succeeded 56 Wrong arguments 3 Interrupted 1');
    await reading(panel('Tools most often').locator('li')).toBe('book_courier 2 of 3 · 67% | get_order 1 of 57 · 1.8%');
    await reading(panel('Fields most often').locator('li')).toBe(
      'stops[].town in book_courier 2 times | orderId in get_order 1 time',
    );
    await follow(page.locator('.legend'), 'Wrong arguments');
    await count(page.locator('summary')).toBe(3);
    await tabTo(page, /^\d calls? from/);
    await page.keyboard.press('Enter');
    await page.getByLabel('From (UTC)').waitFor();
    expect(page.url()).toMatch(/outcome=invalid&since=.*&until=/);
  });

  it('pages, filters, and exports what the filters match', async () => {
    const { page, toolbox } = await audit();
    const rows = page.locator('summary');
    await count(rows).toBe(50);
    await press(page, 'Show older records');
    await count(rows).toBe(61);

    await page.getByLabel('Caller').fill('agent-9');
    await page.keyboard.press('Enter');
    await count(rows).toBe(4);
    await reading(page.locator('.legend')).toBe('Succeeded 1 Wrong arguments 1 Interrupted 1');
    await page.getByLabel('Kind').selectOption('call');
    await count(rows).toBe(3);
    for (const [button, format] of [
      ['Export CSV', 'csv'],
      ['Export JSON Lines', 'jsonl'],
    ]) {
      const expected = await text(toolbox.audit.export({ caller: 'agent-9', kind: 'call', format }));
      expect(await readFile(await downloadBy(page, button), 'utf8')).toBe(expected);
    }
    await page.getByLabel('Time').first().selectOption('between');
    await page.getByLabel('Until (UTC)').fill('2001-01-01T00:00');
    await reading(page.locator('main')).toContain('No record matches');
    await follow(page, 'Clear the filters');
    await count(rows).toBe(50);
    expect(await page.getByLabel('Caller').inputValue()).toBe('');
  });

  it("opens a record, and from there its conversation's timeline", async () => {
    const { page } = await audit();
    await page.locator('summary').first().press('Enter');
    await reading(page.locator('details[open]')).toMatch(/town Ghent.*Error Error: socket hang up/);
    await follow(page, 'talk-1');
    await reading(page.locator('.timeline .outcome')).toBe('Wrong arguments | Succeeded | Write started | Interrupted');
  });

  it('shows the state of the chain, and finds an edit and a cut tail', async () => {
    const { page, panel, file } = await audit();
    const chain = panel('The chain');
    await reading(chain).toContain('The chain is sound. 61 records');
    const checkpoint = await downloadBy(page, 'Save a checkpoint');
    await chain.locator('input').setInputFiles(checkpoint);
    await reading(chain).toContain('Up to record 61, it is the same as at the checkpoint.');
    await chain.locator('input').setInputFiles({ name: 'a.json', mimeType: 'text/plain', buffer: Buffer.from('[]') });
    await reading(chain).toContain('This file is not a checkpoint');

    const database = new DatabaseSync(file);
    onTestFinished(() => database.close());
    database.exec(`DELETE FROM toolcrib_audit WHERE seq = 61;
      UPDATE toolcrib_head SET seq = 60, hash = (SELECT hash FROM toolcrib_audit WHERE seq = 60)`);
    await chain.locator('input').setInputFiles(checkpoint);
    await reading(chain).toContain('The chain is broken. The tail was cut');
    database.exec("UPDATE toolcrib_audit SET body = replace(body, 'A-1000', 'A-1001') WHERE seq = 7");
    await press(chain, 'Check again');
    await reading(chain).toContain('The chain is broken. Record 7 was edited');
  });

  it('reports an export that breaks off, in place of saving it', async () => {
    const store = memoryStore();
    const { toolbox, call } = shop({ store });
    await call('get_order', { orderId: 'x'.repeat(70_000) });
    const page = await open(`${await mount(toolbox)}#/audit`, { user: 'ada' });
    await page.locator('.legend').waitFor();
    const [record] = await toolbox.audit.list();
    const log = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    store.records = async function* () {
      for (let i = 0; i < 20; i++) yield record;
      throw new Error('This test breaks the store.');
    };
    await press(page, 'Export CSV');
    await reading(page.getByRole('alert')).toMatch(/broke off|did not answer/);
  });

  it('says what to check when the record is empty, and refreshes', async () => {
    const { toolbox, call } = shop();
    const page = await open(`${await mount(toolbox)}#/audit`, { user: 'ada' });
    await reading(page.locator('main')).toContain('Nothing is on the record yet');
    await call('get_order', { orderId: 'A-1042' });
    await press(page, 'Refresh');
    await reading(page.locator('.legend')).toBe('Succeeded 1');
    await reading(page.locator('main')).toContain('The chain is sound. 1 record');
  });
});
