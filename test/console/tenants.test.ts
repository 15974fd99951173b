import { createConsole } from 'toolcrib/console';
import { describe, expect, it } from 'vitest';
import { field, follow, inBrowser, open, press, reading } from './browser.ts';
import { storedShop } from './shop.ts';
import { mount, request } from './site.ts';

const BOB = { user: { id: 'bob', role: 'supervisor', tenant: 'globex' }, may: ['approve', 'settle', 'try'] };

/** Three callers with one id, keys and conversation: of two tenants, and of none. Only Globex's order is A-2222. */
async function tenants() {
  const shop = await storedShop();
  for (const [tenant, orderId] of [
    ['acme', 'A-1111'],
    ['globex', 'A-2222'],
    [undefined, 'A-3333'],
  ]) {
    const options = (key) => ({
      caller: { id: 'ann', tenant },
      conversationId: 'talk',
      key: `${key}${tenant ? '' : '0'}`,
    });
    await shop.call('refund_order', { orderId, amount: 90 }, options('refund'));
    await shop.call('book_courier', { stops: [{ town: orderId }] }, options('courier'));
    await shop.call('get_order', { [orderId]: 1 }, options('wrong'));
  }
  const as = (visitor) => {
    const { fetch } = createConsole({ toolbox: shop.toolbox, authenticate: () => visitor });
    const read = async (action, input) => (await fetch(request('http://localhost/', action, input))).text();
    return { read, ask: async (action, input) => JSON.parse(await read(action, input)) };
  };
  return { ...shop, as, ...as(BOB) };
}

describe('a visitor who has a tenant', () => {
  it("reads that tenant's calls and no others, in every action", async () => {
    const { toolbox, read, ask, as } = await tenants();
    const watched = (await toolbox.approvals.list()).map(({ approvalId }) => approvalId);
    for (const [action, input] of [
      ['inbox', { watched }],
      ['interrupted', {}],
      ['records', {}],
      ['records', { conversationId: 'talk' }],
      ['records', { around: 1 }],
      ['records', { after: 0, caller: 'ann' }],
      ['activity', {}],
      ['activity', { caller: 'ann' }],
      ['export', { format: 'csv' }],
      ['export', { format: 'jsonl' }],
    ]) {
      const orders = async (read) => [...new Set((await read(action, input)).match(/A-(\d)\1{3}/g))].sort();
      expect(await orders(read), action).toEqual(['A-2222']);
      expect(await orders(as({ user: { id: 'root' } }).read), action).toEqual(['A-1111', 'A-2222', 'A-3333']);
    }
    expect(await ask('counts')).toEqual({ waiting: 1, interrupted: 1, suspended: 0 });
    expect(await ask('inbox', { query: 'A-1111' })).toMatchObject({ total: 0 });
    for (const [action, input] of [['records'], ['activity'], ['export', { format: 'csv' }]]) {
      expect(await read(action, { ...input, tenant: 'acme' })).toContain('only the records of your own tenant');
      const filtered = await as({ user: { id: 'root' } }).read(action, { ...input, tenant: 'acme' });
      expect([...new Set(filtered.match(/A-(\d)\1{3}/g))], action).toEqual(['A-1111']);
    }
  });

  it("can neither decide on another tenant's call, nor learn that it exists", async () => {
    const { toolbox, ask } = await tenants();
    const isOthers = ({ args }) => !JSON.stringify(args).includes('A-2222');
    const before = await toolbox.audit.list();
    for (const { approvalId: id } of (await toolbox.approvals.list()).filter(isOthers)) {
      for (const action of ['approve', 'reject'])
        expect(await ask(action, { id })).toEqual(await ask(action, { id: 'none' }));
    }
    const writes = (await toolbox.interrupted.list()).filter(isOthers);
    for (const { id } of writes) {
      expect(await ask('settle', { id, applied: true })).toEqual(await ask('settle', { id: 'none', applied: true }));
    }
    expect(await toolbox.audit.list()).toEqual(before);

    const [{ id, tool, caller, tenant, key, startedAt: since }] = writes;
    await toolbox.interrupted.settle(id, { by: { id: 'root' }, applied: true });
    expect(await ask('resolution', { tool, caller, tenant, key, since })).toEqual({});
  });

  it('makes calls in that tenant, whoever the caller is, and gets no outcome of another', async () => {
    const { toolbox, as, ran } = await tenants();
    const input = { name: 'refund_order', args: '{"orderId":"A-4444","amount":5}', key: 'k' };
    for (const tenant of ['acme', 7]) {
      await as({ user: { id: 'bob', tenant }, caller: { id: 'bot' }, may: ['try'] }).ask('try', input);
      expect(await toolbox.audit.list({ limit: 1 })).toMatchObject([{ caller: 'bot', tenant: String(tenant) }]);
    }
    expect(ran.filter(({ orderId }) => orderId === 'A-4444')).toHaveLength(2);
    expect((await as({ user: { id: 'eve', tenant: 7 } }).ask('records')).records).toHaveLength(2);
  });

  it('is told whether the chain is sound, but nothing of the records of others', async () => {
    const { toolbox, ask, sql } = await tenants();
    const [{ seq, hash }] = await toolbox.audit.list({ tenant: 'globex' });
    const when = { checkedAt: expect.any(String), ageMs: expect.any(Number) };
    expect(await ask('chain')).toEqual({ ok: true, checkpoint: { seq, hash }, ...when });
    expect(await ask('chain', { checkpoint: { version: 1, seq, hash } })).toMatchObject({ ok: true });
    const elsewhere = { ok: false, problem: expect.not.stringMatching(/\d/), ...when };
    expect(await ask('chain', { checkpoint: { version: 1, seq: 999, hash } })).toEqual(elsewhere);

    const edit = (seq) => sql(`UPDATE toolcrib_audit SET body = replace(body, 'talk', 'walk') WHERE seq = ${seq}`);
    await edit(seq + 1);
    expect(await ask('chain')).toEqual(elsewhere);
    await edit(seq);
    expect(await ask('chain')).toEqual({ ok: false, seq, problem: expect.stringContaining(`Record ${seq}`), ...when });
  });
});

inBrowser('the pages of a visitor who has a tenant', () => {
  it('name the tenant, and show its calls alone', async () => {
    const page = await open(await mount((await tenants()).toolbox), { user: 'bob' });
    await reading(page.locator('.visitor')).toBe('Signed in as bob for globex');
    await reading(page.getByRole('article').locator('.text')).toBe('A-2222');
    await follow(page, 'See the calls that led here');
    await reading(page.locator('.outcome')).toBe('Asked for approval | Write started | Interrupted | Wrong arguments');
    await follow(page, 'All records');
    await reading(page.locator('main')).toMatch(/The chain is sound. Checked at.*3 calls/);
  });
});

inBrowser('the pages of a visitor who has no tenant', () => {
  it("keep one tenant's caller and conversation apart from another's of the same name", async () => {
    const page = await open(await mount((await tenants()).toolbox), { user: 'dana' });
    const card = page.getByRole('article').filter({ hasText: 'A-2222' });
    const callers = page.locator('summary .caller');
    const globex = Array(4).fill('ann for globex').join(' | ');
    await follow(card, 'See the calls that led here');
    await reading(callers).toBe(globex);
    await page.goBack();
    await follow(card, /^ann$/);
    await reading(callers).toBe(globex);
    await field(page, 'Tenant').fill('');
    await press(page, 'Apply');
    await reading(callers).toMatch(/^ann \|.*ann for globex.*ann for acme$/);
    await page.locator('summary', { hasText: 'globex' }).first().click();
    await follow(page.locator('details[open]'), 'talk');
    await reading(callers).toBe(globex);
  });
});
