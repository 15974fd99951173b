import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { memoryStore } from 'toolcrib/store';
import { expect, it, onTestFinished, vi } from 'vitest';
import { travel } from '../support/stores.ts';
import { click, count, field, follow, inBrowser, inSight, open, press, reading, savedBy, tabTo } from './browser.ts';
import { database, shop, storedShop } from './shop.ts';
import { at, mount } from './site.ts';

const TALK = { conversationId: 'talk-1', caller: { id: 'agent-9' } };

async function audit(options) {
  const { toolbox, call, sql } = await storedShop();
  await call('get_order', { orderId: '1042' }, TALK);
  await Promise.all(Array.from({ length: 55 }, () => call('get_order', { orderId: 'A-1000' })));
  await call('get_order', { orderId: 'A-1042' }, TALK);
  await call('book_courier', { stops: [{ town: 1 }] });
  await call('book_courier', { stops: [{ town: 'Ghent' }, {}] });
  await call('book_courier', { stops: [{ town: 'Ghent' }] }, TALK);
  return { toolbox, call, sql, ...(await visit(toolbox, options)) };
}

async function visit(toolbox, options) {
  const faults = {};
  const page = await open(at(await mount(toolbox, { faults }), 'audit'), { user: 'ada', ...options });
  return { page, faults, rows: page.locator('summary'), panel: (name) => page.getByRole('region', { name }) };
}

/** Refresh reuses a check of the chain that was slow. While the server's date stands still, none is. */
const makeChecksQuick = () => travel(0);

const exported = async (page, format) => readFile(await savedBy(() => click(page, `Export ${format}`)), 'utf8');
const recordsIn = (lines) =>
  lines
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

inBrowser('the audit pages', () => {
  it('plots calls by outcome, and ranks the tools and fields that are most often wrong', async () => {
    const { page, panel } = await audit();
    await reading(page.locator('.legend')).toBe('Succeeded 56 Wrong arguments 3 Interrupted 1');
    await reading(panel('Tools most often').locator('li')).toBe('book_courier 2 of 3 · 67% | get_order 1 of 57 · 1.8%');
    await reading(panel('Fields most often').locator('li')).toBe(
      'stops[].town in book_courier 2 times | orderId in get_order 1 time',
    );
    await follow(page.locator('.legend'), 'Wrong arguments');
    await count(page.locator('summary')).toBe(3);
    await tabTo(page, /^\d calls? from/, 'Shift+Tab');
    await page.keyboard.press('Enter');
    await page.getByLabel('From (UTC)').waitFor();
    expect(new URL(page.url()).searchParams.get('view')).toMatch(/outcome=invalid&since=.*&until=/);
  });

  it('pages, filters, and exports what the filters match', async () => {
    const { page, toolbox, rows } = await audit();
    await count(rows).toBe(50);
    await reading(page.locator('.count')).toBe('1');
    await press(page, 'Show older records');
    await count(rows).toBe(61);

    await page.getByLabel('Caller').fill('agent-9');
    await page.keyboard.press('Enter');
    await count(rows).toBe(4);
    await reading(page.locator('.legend')).toBe('Succeeded 1 Wrong arguments 1 Interrupted 1');
    await page.getByLabel('Kind').selectOption('call');
    await count(rows).toBe(3);
    for (const [words, format] of [
      ['CSV', 'csv'],
      ['JSON Lines', 'jsonl'],
    ]) {
      const expected = await text(toolbox.audit.export({ caller: 'agent-9', kind: 'call', format }));
      expect((await exported(page, words)).trimStart()).toBe(expected.trimStart());
    }
    await page.getByLabel('Time').first().selectOption('between');
    await page.getByLabel('Until (UTC)').fill('2001-01-01 00:00');
    await press(page, 'Apply');
    await reading(page.locator('main')).toContain('No record matches');
    await follow(page, 'Clear the filters');
    await count(rows).toBe(50);
    expect(await page.getByLabel('Caller').inputValue()).toBe('');
  });

  it('exports for a caller who was typed and not yet applied, in a CSV that Excel reads as UTF-8', async () => {
    const { page, call, rows } = await audit();
    await call('get_order', { orderId: 'A-1042' }, { caller: { id: 'Zoë' } });
    await field(page, 'Caller').fill('Zoë');
    await reading(page.locator('search')).toContain('What you typed is not applied yet.');
    const csv = await exported(page, 'CSV');
    expect(csv.trimEnd().split('\r\n')).toEqual([
      expect.stringMatching(/^\ufeffseq,/),
      expect.stringContaining('"Zoë"'),
    ]);
    await count(rows).toBe(1);
  });

  it('takes a date as that whole day, applies it once, and exports nothing for one that it can not read', async () => {
    const store = (await database()).open();
    const times = ['01-30T23:59:59', '01-31T00:00:00', '01-31T09:30:10', '02-01T23:59:59', '02-02T00:00:00'];
    await store.transact([], (change) => {
      for (const key of times)
        change.record({ time: `2026-${key}.000Z`, kind: 'call', outcome: 'ok', caller: 'a', tool: 't', key });
    });
    const { toolbox } = shop({ store });
    onTestFinished(() => toolbox.close());
    const { page, rows } = await visit(toolbox);
    await page.getByLabel('Time').first().selectOption('between');
    const steps = () => page.evaluate(() => history.length);
    await field(page, 'From (UTC)').pressSequentially('2026-01-31');
    const before = await steps();
    await field(page, 'Until (UTC)').pressSequentially('2026-02-01');
    expect(recordsIn(await exported(page, 'JSON Lines')).map(({ key }) => key)).toEqual(times.slice(1, 4));
    await count(rows).toBe(3);
    await reading(page.locator('search')).toContain('Records from 2026-01-31 00:00:00 and before 2026-02-02 00:00:00.');
    expect(await steps()).toBe(before + 1);

    await field(page, 'From (UTC)').fill('2026-1-31 9:30');
    await page.keyboard.press('Enter');
    await count(rows).toBe(2);
    for (const wrong of ['0027-01-31', '31/01/2026', '2026-02-30', '2026-01-31 25:00', '2026-03-01']) {
      await field(page, 'From (UTC)').fill(wrong);
      await press(page, 'Export CSV');
      await reading(page.getByRole('alert').last()).toMatch(
        wrong === '2026-03-01'
          ? /^Nothing was exported. Until must be later/
          : /^Nothing was exported. From: write a date/,
      );
      expect(await steps()).toBe(before + 2);
    }
  });

  it('tells a repeat from the delivery that ran', async () => {
    const { toolbox, call } = await storedShop();
    for (let i = 0; i < 3; i++) await call('refund_order', { orderId: 'A-1042', amount: 5 }, { key: 'k' });
    const { page, rows } = await visit(toolbox);
    await reading(page.locator('.outcome')).toBe('Repeat | Repeat | Succeeded | Write started');
    await reading(rows.first()).toContain('Did not run again · was: Succeeded');
  });

  it('leads from a record to that very record in a long timeline', async () => {
    const { toolbox, call } = await storedShop();
    for (let i = 0; i < 90; i++) await call('get_order', { orderId: `A-${1000 + i}` }, TALK);
    const { page, rows } = await visit(toolbox);
    await press(page, 'Show older records');
    await rows.filter({ hasText: 'A-1025' }).click();
    await follow(page, 'talk-1');
    const sought = page.locator('.timeline details[open] summary');
    await reading(sought).toContain('A-1025');
    await inSight(sought);
    await press(page, 'Show older records');
    await count(rows).toBe(46);
    await press(page, 'Show newer records');
    await reading(page.locator('.gist')).toBe(
      Array.from({ length: 90 }, (_, i) => `orderId: A-${1000 + i}`).join(' | '),
    );
  });

  it.each([
    ['no JSON', "'{oops'"],
    ['no record', "'null'"],
    ['a record with a field of the wrong kind', `replace(body, '"args":', '"fields":7,"args":')`],
    ['a record whose arguments are gone', `replace(body, '{"orderId":"A-1000"}', 'null')`],
  ])('shows and exports the other records when one is %s, and leads to it', async (_, body) => {
    makeChecksQuick();
    const { page, sql, rows, panel } = await audit();
    await reading(panel('The chain')).toContain('The chain is sound.');
    await sql(`UPDATE toolcrib_audit SET body = ${body} WHERE seq = 30`);
    await press(page, 'Refresh');
    await reading(rows.filter({ hasText: 'Damaged' })).toContain('Record 30');
    await count(rows).toBe(50);
    expect(recordsIn(await exported(page, 'JSON Lines')).map(({ seq }) => seq)).toEqual(
      Array.from({ length: 61 }, (_, i) => i + 1),
    );
    expect((await exported(page, 'CSV')).match(/^\d+,/gm)).toHaveLength(61);

    await field(page, 'Caller').fill('agent-7');
    await page.keyboard.press('Enter');
    await reading(page.locator('search')).not.toContain('not applied');
    await reading(page.locator('.legend')).toContain('Wrong arguments 2');
    await follow(panel('The chain'), 'See record 30');
    await reading(page.locator('details[open] summary')).toMatch(/Damaged Record 30/);
    await inSight(page.locator('details[open] summary'));
  });

  it('does not let an old verdict on the chain pass for a new one', async () => {
    const { page, panel, faults } = await audit({ clock: true });
    const chain = panel('The chain');
    await reading(chain).toContain('The chain is sound.');
    await page.clock.fastForward('20:00');
    await reading(chain).toContain('The chain was sound 20 minutes ago.');
    expect(await chain.getAttribute('class')).not.toContain('good');
    faults.chain = 'lose';
    await press(chain, 'Check again');
    await reading(chain.getByRole('status')).toBe('The chain was not checked.');
  });

  it("opens a record, and from there its conversation's timeline", async () => {
    const { page } = await audit();
    await page.locator('summary').first().press('Enter');
    await reading(page.locator('details[open]')).toMatch(/town Ghent.*Error Error: socket hang up/);
    await follow(page, 'talk-1');
    await reading(page.locator('.timeline .outcome')).toBe('Wrong arguments | Succeeded | Write started | Interrupted');
  });

  it('shows the state of the chain, and finds an edit and a cut tail', async () => {
    const { page, panel, sql } = await audit();
    const chain = panel('The chain');
    await reading(chain).toContain('The chain is sound. 61 records');
    const checkpoint = await savedBy(() => click(page, 'Save a checkpoint'));
    await chain.locator('input').setInputFiles(checkpoint);
    await reading(chain).toContain('Up to record 61, it is the same as at the checkpoint.');
    await chain.locator('input').setInputFiles({ name: 'a.json', mimeType: 'text/plain', buffer: Buffer.from('[]') });
    await reading(chain).toContain('This file is not a checkpoint');

    await sql(`DELETE FROM toolcrib_audit WHERE seq = 61;
      UPDATE toolcrib_head SET seq = 60, hash = (SELECT hash FROM toolcrib_audit WHERE seq = 60)`);
    await chain.locator('input').setInputFiles(checkpoint);
    await reading(chain).toContain('The chain is broken. The tail was cut');
    // Without the checkpoint, the same chain would now pass for sound.
    await press(chain, 'Check again');
    await reading(chain).toContain('The chain is broken. The tail was cut');
    await sql("UPDATE toolcrib_audit SET body = replace(body, 'A-1000', 'A-1001') WHERE seq = 7");
    await press(chain, 'Check again');
    await reading(chain).toContain('The chain is broken. Record 7 was edited');
  });

  it('reports an export that breaks off, in place of saving it', async () => {
    const store = memoryStore();
    const { toolbox, call } = shop({ store });
    await call('get_order', { orderId: 'x'.repeat(70_000) });
    const page = await open(at(await mount(toolbox), 'audit'), { user: 'ada' });
    await page.locator('.legend').waitFor();
    const [record] = await toolbox.audit.list();
    const log = vi.spyOn(console, 'error').mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    store.records = async function* () {
      for (let i = 0; i < 20; i++) yield record;
      throw new Error('This test breaks the store.');
    };
    await press(page, 'Export CSV');
    await reading(page.getByRole('alert')).toMatch(/broke off|does not answer/);
  });

  it('says what to check when the record is empty, and refreshes', async () => {
    makeChecksQuick();
    const { toolbox, call } = await storedShop();
    const page = await open(at(await mount(toolbox), 'audit'), { user: 'ada' });
    await reading(page.locator('main')).toMatch(/The chain is sound.*Nothing is on the record yet/);
    await call('get_order', { orderId: 'A-1042' });
    await press(page, 'Refresh');
    await reading(page.locator('.legend')).toBe('Succeeded 1');
    await reading(page.locator('main')).toContain('The chain is sound. 1 record');
  });
});
