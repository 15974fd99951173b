import { createToolbox, memoryStore } from 'toolcrib';
import { expect, test } from 'vitest';
import { collect, onEveryStore, travel } from '../support/stores.ts';
import { ALLOW, getOrder, refund, shopTools } from './shop.ts';

const by = { id: 'ops' };

onEveryStore((setUp) => {
  test.each([refund(), getOrder()])('$name is off in every process until it is enabled', async (call) => {
    const { toolbox } = await setUp();
    const [one, two] = [1, 2].map(() => toolbox({ tools: shopTools(), rules: [ALLOW] }));
    await two.call(call);
    await one.disable(call.name, { by, reason: 'Incident 12.' });
    const { status, text } = await two.call(call);
    expect([status, text]).toEqual([
      'not_run',
      expect.stringMatching(/^This tool is temporarily disabled(?!.*Incident)/),
    ]);
    expect(await two.disabled()).toMatchObject([{ tool: call.name }]);
    await one.enable(call.name, { by });
    expect([(await two.call(call)).status, await two.disabled()]).toEqual(['ok', []]);
    expect(await collect(two.audit.records({ kind: 'decision' }))).toMatchObject([
      { outcome: 'disabled', approver: 'ops', tool: call.name, reason: 'Incident 12.' },
      { outcome: 'enabled', approver: 'ops' },
    ]);
  });

  test('nobody is asked meanwhile, an approval is kept, and a key that has run still gives its outcome', async () => {
    const box = (await setUp()).toolbox({ tools: shopTools() });
    const status = async (key) => (await box.call(refund(), { key })).status;
    for (const key of ['ran', 'approved']) {
      await box.approvals.approve((await box.call(refund(), { key })).approvalId, { by });
    }
    await status('ran');
    await box.disable('refund', { by });
    expect([await status('ran'), await status('approved'), await status('new')]).toEqual(['ok', 'not_run', 'not_run']);
    await box.enable('refund', { by });
    expect(await status('approved')).toBe('ok');
  });
});

test('someone with a tenant switches a tool only for that tenant', async () => {
  const box = createToolbox({ tools: shopTools() });
  const statuses = () =>
    Promise.all(
      ['acme', 'globex'].map(async (tenant) => (await box.call(getOrder(), { caller: { id: 'ann', tenant } })).status),
    );
  const acme = { by: { id: 'sue', tenant: 'acme' } };
  await box.disable('get_order', acme);
  expect(await statuses()).toEqual(['not_run', 'ok']);
  await box.disable('get_order', { by });
  await expect(box.enable('get_order', acme)).rejects.toThrow('disabled for every tenant');
  await box.enable('get_order', { by });
  expect(await statuses()).toEqual(['ok', 'ok']);
});

test('a wrong name, or nobody, is refused', async () => {
  const box = createToolbox({ tools: shopTools() });
  await expect(box.disable('refnud', { by })).rejects.toThrow('Did you mean "refund"?');
  for (const name of ['*', 'zzzzzzzz', undefined]) await expect(box.disable(name, { by })).rejects.toThrow('one tool.');
  await expect(box.enable('refnud', { by })).rejects.toThrow('Did you mean "refund"?');
  await expect(box.disable('refund')).rejects.toThrow('`by` must be an object');
});

test('each tool and each tenant has a switch of its own, and the list is oldest first', async () => {
  const box = createToolbox({ tools: shopTools() });
  const of = (tenant) => ({ by: { ...by, tenant } });
  const off = async () => (await box.disabled()).map(({ tool, tenant }) => `${tool} ${tenant}`);
  for (const [tool, tenant] of [
    ['refund', 'acme'],
    ['refund', 'globex'],
    ['get_order', undefined],
    ['get_order', 'acme'],
    ['refund', 'acme'],
  ]) {
    travel(1000);
    await box.disable(tool, of(tenant));
  }
  expect(await off()).toEqual(['refund globex', 'get_order undefined', 'get_order acme', 'refund acme']);
  await box.enable('refund', of('acme'));
  await box.enable('get_order', { by });
  expect(await off()).toEqual(['refund globex']);
});

test('a tool that has gone can be enabled, once, and not disabled', async () => {
  const store = memoryStore();
  await createToolbox({ tools: shopTools(), store }).disable('refund', { by });
  const box = createToolbox({ tools: [], store });
  await expect(box.disable('refund', { by })).rejects.toThrow('There is no tool');
  await box.enable('refund', { by });
  await expect(box.enable('refund', { by })).rejects.toThrow('There is no tool');
});

test('a source’s tool can be disabled before the source offers it', async () => {
  const source = Object.assign([], { setAside: [], subscribe: () => () => {}, mayOffer: (name) => /^crm_/.test(name) });
  const box = createToolbox({ tools: [source] });
  await box.disable('crm_delete', { by });
  expect(await box.disabled()).toMatchObject([{ tool: 'crm_delete' }]);
  for (const name of ['crm_*', 'erp_delete']) await expect(box.disable(name, { by })).rejects.toThrow('no tool');
});

test('a call over its limit is told that the tool is off, and not to wait for the limit', async () => {
  const limits = [{ tools: 'refund', max: 1, every: '1d' }];
  const box = createToolbox({ tools: shopTools(), rules: [ALLOW], limits, store: memoryStore() });
  await box.call(refund());
  await box.disable('refund', { by });
  expect((await box.call(refund())).status).toBe('not_run');
});

onEveryStore((setUp) => {
  test('reads that share a commit are each refused or run by their own tenant', async () => {
    const { toolbox } = await setUp();
    const [one, two] = [1, 2].map(() => toolbox({ tools: shopTools() }));
    const read = async (tenant) => (await two.call(getOrder(), { caller: { id: 'ann', tenant } })).status;
    await read('a');
    await one.disable('get_order', { by: { ...by, tenant: 'a' } });
    expect(await Promise.all([...'abab'].map(read))).toEqual(['not_run', 'ok', 'not_run', 'ok']);
  });
});
