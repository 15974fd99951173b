import { createToolbox, memoryStore } from 'toolcrib';
import { createConsole } from 'toolcrib/console';
import { describe, expect, it } from 'vitest';
import { button, count, follow, inBrowser, open, press, reading, readingAfterPoll } from './browser.ts';
import { SAM } from './inbox.ts';
import { payments } from './payments.ts';
import { storedPayments } from './shop.ts';
import { at, mount, request } from './site.ts';

const entry = (page, name) => page.locator('.policy > li').filter({ has: page.locator(`h3 code:text-is("${name}")`) });

inBrowser('the Policy page', () => {
  it('has each rule in words, counts a call once, and shows the use of a budget', async () => {
    const { toolbox, pay } = await storedPayments();
    for (const key of ['a', 'a', 'b']) await pay(100.25, {}, { key });
    await pay(40, {}, { caller: { id: 'joe' } });
    const large = () => pay(900, {}, { key: 'large' });
    const { approvalId } = await large();
    await large();
    for (const id of ['sam', 'kim']) await toolbox.approvals.approve(approvalId, { by: { ...SAM, id } });
    await large();

    const page = await open(await mount(toolbox), { user: 'ada' });
    await follow(page, 'Policy');
    await reading(entry(page, 'small-payments')).toMatch(
      /Decided 3 calls.*Allows a call if .*500.*Applies to pay_supplier$/,
    );
    await reading(entry(page, 'large-payments')).toMatch(/Decided 1 call,.*It takes 2 different people/);
    await reading(entry(page, 'no-interns')).toContain('Decided no call');
    await reading(entry(page, 'daily-payments')).toContain('1,100.5 of 2,000 used, in the fullest of 2 allowances');
    await reading(page.getByRole('region', { name: 'Where targets may come from' })).toContain('account (account)');

    await pay(1, {}, { caller: { id: 'intern' } });
    await pay(1, { notify: 'x@elsewhere.example' });
    await follow(page, 'Refresh');
    await reading(entry(page, 'untraced-target')).toContain('Decided 1 call,');
    await follow(entry(page, 'no-interns'), /the latest/);
    await reading(page.locator('details[open]')).toMatch(/Denied pay_supplier intern/);
  });

  it("agrees with a tool's page about a call that only its label makes ask", async () => {
    const { toolbox } = await storedPayments({ policy: { rules: [{ tools: '*', action: 'allow' }], limits: [] } });
    const page = await open(at(await mount(toolbox), 'tools'), { user: 'ada' });
    await reading(page.locator('tbody tr').filter({ hasText: 'Asks for an untraced target' })).toMatch(/^pay_[^|]*$/);
    await follow(page, 'pay_supplier');
    await reading(page.getByRole('region', { name: 'Rules and limits' })).toMatch(
      /must approve a call whose target.*notify \(person\)/,
    );
  });

  it('says so when it counts only the latest calls', async () => {
    const { toolbox, call } = payments(memoryStore({ maxRecords: 20_000 }), {
      policy: { rules: [{ name: 'no', tools: '*', action: 'deny' }] },
    });
    for (let i = 0; i <= 10_000; i++) await call('export_ledger', {});
    const page = await open(at(await mount(toolbox), 'policy'), { user: 'ada' });
    await reading(page.locator('main')).toMatch(/Only the latest calls were counted.*Decided 10,000 calls/);
  });

  it('counts within the chosen time', async () => {
    const { toolbox, pay } = await storedPayments();
    await pay(10);
    const page = await open(at(await mount(toolbox), 'policy'), { user: 'ada', clock: true });
    await reading(entry(page, 'small-payments')).toContain('Decided 1 call');
    await page.clock.setSystemTime(Date.now() + 2 * 3_600_000);
    await page.getByLabel('Count decisions in').selectOption('1h');
    await reading(entry(page, 'small-payments')).toContain('Decided no call');
  });
});

inBrowser('disabling a tool', () => {
  const panel = (page) => page.getByRole('region', { name: 'On or off' });

  it('stops its calls until it is enabled, and shows who did it and why', async () => {
    const { toolbox, pay } = await storedPayments();
    const page = await open(at(await mount(toolbox), 'tool?name=pay_supplier'), { user: 'dana' });
    await press(page, 'Disable…');
    await page.getByLabel('Reason').fill('The bank is down');
    await page.reload();
    await press(page, 'Disable it for everyone');
    await reading(panel(page)).toBe('Disabled just now, by dana. Reason: The bank is down Enable…');
    expect((await pay(10)).status).toBe('not_run');

    await follow(page, 'All tools');
    await page.getByRole('searchbox').fill('disabled');
    await reading(page.locator('tbody tr')).toMatch(/^pay_supplier Disabled[^|]*$/);
    await follow(page, 'Audit');
    await reading(page.locator('.gist')).toBe('The tool was disabled | by dana · The bank is down');
    await follow(page, 'Policy');
    await follow(page.getByRole('region', { name: 'Disabled tools' }), 'pay_supplier');
    await press(page, 'Enable…');
    await press(page, 'Enable it for everyone');
    await reading(panel(page)).toBe('This tool is enabled. Disable…');
    expect((await pay(10)).status).toBe('ok');
  });

  it('enables one that has left the toolbox', async () => {
    const store = memoryStore();
    await payments(store).toolbox.disable('pay_supplier', { by: SAM });
    const toolbox = createToolbox({ tools: [], store });
    const page = await open(at(await mount(toolbox), 'policy'), { user: 'dana' });
    await follow(page.getByRole('region', { name: 'Disabled tools' }), 'pay_supplier');
    await reading(page.locator('main')).toContain('This toolbox has no tool named "pay_supplier".');
    await press(page, 'Enable…');
    await press(page, 'Enable it for everyone');
    await reading(panel(page)).toBe('This tool is no longer disabled.');
    expect(await toolbox.disabled()).toEqual([]);
  });

  it('shows the true state after a lost answer, and keeps the reason in sight', async () => {
    const { toolbox } = await storedPayments();
    const address = await mount(toolbox, { faults: { disable: 'lose' } });
    const page = await open(at(address, 'tool?name=pay_supplier'), { user: 'dana' });
    await press(page, 'Disable…');
    await page.getByLabel('Reason').fill('Paying twice');
    await press(page, 'Disable it for everyone');
    await readingAfterPoll(panel(page)).toMatch(/^Disabled just now, by dana.*has been switched since/);
    await reading(panel(page)).not.toContain('not on the record');
    expect(await page.getByLabel('Reason').inputValue()).toBe('Paying twice');
  });

  it("is offered only to those who may, and a tenant can't undo what holds for all", async () => {
    const { toolbox } = await storedPayments();
    const address = at(await mount(toolbox), 'tool?name=pay_supplier');
    await reading(panel(await open(address, { user: 'ada' }))).toBe('This tool is enabled.');
    const page = await open(address, { user: 'bob' });
    await press(page, 'Disable…');
    await press(page, 'Disable it for globex');
    await reading(panel(page)).toBe('Disabled for globex just now, by bob. Enable…');
    await toolbox.disable('pay_supplier', { by: SAM, reason: 'Acme was overcharged' });
    await readingAfterPoll(panel(page)).toMatch(/Disabled just now. Only someone with no tenant can enable it.$/);
    await count(button(page, 'Enable…')).toBe(0);
  });
});

describe('a visitor who has a tenant', () => {
  async function tenants() {
    const budget = (name, per) => ({ name, tools: 'pay_supplier', sum: 'args.amount', max: 5000, every: '1d', per });
    const limits = ['caller', 'conversation', 'caller.tenant', 'all', 'args.invoice'].map((per, i) =>
      budget(`b${i}`, per),
    );
    const { toolbox, pay, call } = await storedPayments({ policy: { limits } });
    for (const [tenant, amounts] of [
      ['acme', [400, 300, 777]],
      ['globex', [20, 600]],
    ]) {
      const caller = { id: 'ann', tenant };
      for (const amount of amounts) await pay(amount, {}, { caller });
      await call('export_ledger', { year: amounts[0] }, { caller });
    }
    const as = (tenant) => {
      const authenticate = () => ({ user: { id: 'bob', tenant }, may: ['disable'] });
      return async (action, input) => {
        const response = await createConsole({ toolbox, authenticate }).fetch(
          request('http://localhost/', action, input),
        );
        return response.ok ? response.json() : response.status;
      };
    };
    return { toolbox, pay, as, ask: as('globex') };
  }

  it("gets only that tenant's counts, and no use of a budget that others may share", async () => {
    const { ask, as } = await tenants();
    const figures = async (ask) => {
      const { rules, limits } = await ask('policy');
      const { budgets } = (await ask('inbox')).waiting.at(-1);
      return [rules[0].decisions.calls, limits.map(({ budget }) => budget.use?.used), budgets.map(({ used }) => used)];
    };
    expect(await figures(ask)).toEqual([1, [20, 20, 20, undefined, undefined], [20, 20, 20, undefined, 20]]);
    expect(await figures(as(undefined))).toEqual([3, [700, 700, 700, 720, 700], [20, 20, 20, 720, 20]]);
    expect(await ask('inbox', { query: '720' })).toMatchObject({ total: 0 });
  });

  it("gets only that tenant's suspended calls", async () => {
    const { toolbox, ask } = await tenants();
    const watched = (await toolbox.suspended.list()).map(({ id }) => id);
    expect(await ask('suspended', { watched })).toMatchObject({
      calls: [{ args: { year: 20 } }],
      counts: { suspended: 1 },
    });
  });

  it('switches a tool for that tenant alone, and learns nothing of the switches of others', async () => {
    const { toolbox, pay, ask, as } = await tenants();
    const name = 'pay_supplier';
    await as('acme')('disable', { name });
    expect(await ask('disabled')).toEqual([]);
    expect(await ask('enable', { name })).toBe(409);
    expect((await pay(1, {}, { caller: { id: 'ann', tenant: 'globex' } })).status).toBe('ok');
    await toolbox.disable(name, { by: SAM, reason: 'Acme was overcharged' });
    expect(await ask('disabled')).toEqual([{ tool: name, since: expect.any(String) }]);
    expect(await ask('enable', { name })).toBe(403);
    expect(await ask('disable', { name: 'pay_*' })).toBe(404);
  });
});
