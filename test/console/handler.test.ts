import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { compileTools, createToolbox, defineTool } from 'toolcrib';
import { createConsole } from 'toolcrib/console';
import { memoryStore } from 'toolcrib/store';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { fakeTimers, travel } from '../support/stores.ts';
import { shop } from './shop.ts';
import { mount, request } from './site.ts';

const ADDRESS = 'http://localhost/any/prefix';
const ACTIONS =
  'visitor counts tools tool form try inbox approve reject interrupted resolution settle records activity export chain suspended completion policy disabled disable enable'.split(
    ' ',
  );
const DANA = { user: { id: 'dana', role: 'supervisor' }, may: ['approve', 'settle', 'try'] };

function consoleOf(toolbox, visitor = DANA, options = {}) {
  const { fetch } = createConsole({ toolbox, authenticate: () => visitor, ...options });
  const send = (action, input, headers) => fetch(request(ADDRESS, action, input, headers));
  return { fetch, send, ask: async (action, input) => (await send(action, input)).json() };
}

afterEach(() => vi.restoreAllMocks());

describe('a request', () => {
  it('serves one page with no data, whose script and style are all that its CSP allows', async () => {
    const response = await consoleOf(shop().toolbox, null).fetch(new Request(ADDRESS));
    const html = await response.text();
    const hash = (pattern) => createHash('sha256').update(pattern.exec(html)[1]).digest('base64');
    expect(response.headers.get('content-security-policy').split('; ')).toEqual([
      "default-src 'none'",
      `script-src 'sha256-${hash(/<script type="module">(.*)<\/script>/s)}'`,
      `style-src 'sha256-${hash(/<style>(.*?)<\/style>/s)}'`,
      "connect-src 'self'",
      'img-src data:',
      "base-uri 'none'",
      "form-action 'none'",
      "frame-ancestors 'none'",
      "require-trusted-types-for 'script'",
      "trusted-types 'none'",
    ]);
    expect(html).not.toContain('refund_order');
  });

  it.each(ACTIONS)('refuses %s to someone who is not signed in', async (action) => {
    expect((await consoleOf(shop().toolbox, null).send(action)).status).toBe(401);
  });

  it('checks Host and Origin', async () => {
    const { send } = consoleOf(shop().toolbox, DANA, { allowedHosts: ['admin.example'] });
    const status = async (headers) => (await send('tools', {}, headers)).status;
    expect(await status({ host: 'other.example' })).toBe(403);
    expect(await status({ host: 'admin.example', origin: 'https://other.example' })).toBe(403);
    expect(await status({ origin: 'http://localhost:8080' })).toBe(403);
    expect(await status({ origin: 'null' })).toBe(403);
    expect(await status({ host: 'admin.example', origin: 'https://admin.example' })).toBe(200);
  });

  it('takes nothing that a form on another site could send, and grants no preflight', async () => {
    const { send, fetch } = consoleOf(shop().toolbox);
    expect((await send('tools', {}, { 'content-type': 'text/plain' })).status).toBe(415);
    const preflight = await fetch(new Request(ADDRESS, { method: 'OPTIONS' }));
    expect([preflight.status, preflight.headers.has('access-control-allow-origin')]).toEqual([405, false]);
  });

  it.each([
    ['constructor', {}, 404, 'no such action'],
    ['tool', { name: 'nope', api: 'gemini' }, 404, 'no tool named "nope"'],
    ['records', '{"caller":', 400, 'not valid JSON'],
    ['records', { calller: 'a' }, 400, 'caller'],
    ['records', { since: 'yesterday' }, 400, 'since'],
    ['activity', { since: '2016-12-31T23:59:60Z' }, 400, 'since'],
    ['records', { outcome: 'fine' }, 400, 'outcome'],
    ['approve', { id: 'a', by: { id: 'someone-else' } }, 400, 'by'],
    ['try', { name: 'get_order', key: 'k', args: 'x'.repeat(2 ** 20) }, 413, 'too large'],
  ])('refuses a bad request, and says why (%s, %#)', async (action, input, status, words) => {
    const response = await consoleOf(shop().toolbox).send(action, input);
    expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(words)]);
  });

  it('lets a visitor do nothing but read, unless `may` says so', async () => {
    const statuses = (visitor) => {
      const { send } = consoleOf(shop().toolbox, visitor);
      const asked = [
        send('approve', { id: 'a' }),
        send('reject', { id: 'a' }),
        send('settle', { id: 'a', applied: true }),
        send('try', { name: 'process', args: '{}', key: 'k' }),
        send('disable', { name: 'process' }),
        send('enable', { name: 'process' }),
      ];
      return Promise.all(asked.map(async (response) => (await response).status));
    };
    expect(await statuses({ user: { id: 'a' } })).toEqual(Array(6).fill(403));
    expect(await statuses({ user: { id: 'a' }, may: ['approve'] })).toEqual([200, 200, 403, 403, 403, 403]);
    expect(await statuses({ user: { id: 'a' }, may: [] })).toEqual(Array(6).fill(403));
  });

  it.each([
    ['throws', () => Promise.reject(new Error('db password is hunter2'))],
    ['returns true', () => true],
    ['returns the user alone', () => ({ id: 'a' })],
    ['misspells `may`', () => ({ user: { id: 'a' }, can: [] })],
    ['puts `tenant` beside the user', () => ({ user: { id: 'a' }, tenant: 'acme' })],
    [
      'gives a caller in another tenant',
      () => ({ user: { id: 'a', tenant: 'acme' }, caller: { id: 'a', tenant: 'globex' } }),
    ],
    ['gives `may` as text', () => ({ user: { id: 'a' }, may: 'never approve' })],
  ])('fails closed, and tells only the log, when authenticate %s', async (_, authenticate) => {
    const log = vi.spyOn(console, 'error').mockImplementation(() => {});
    const response = await consoleOf(shop().toolbox, null, { authenticate }).send('tools');
    expect(response.status).toBe(500);
    expect(await response.text()).toBe("The console could not do this. The cause is in the server's log.\n");
    expect(log).toHaveBeenCalledOnce();
  });

  it('can not be made without a login', () => {
    expect(() => createConsole({ toolbox: shop().toolbox })).toThrowErrorMatchingInlineSnapshot(
      `
      [TypeError: createConsole needs \`authenticate\`: a function from a request to { user: { id } }.
      See node_modules/toolcrib/docs/console.md]
    `,
    );
  });

  it('refuses an option that it does not know', () => {
    const options = { toolbox: shop().toolbox, authenticate() {}, allowedHost: ['a.example'] };
    expect(() => createConsole(options)).toThrow('Did you mean "allowedHosts"?');
  });

  it('leaves the global Request and Response alone', async () => {
    const before = [Request, Response];
    const response = await fetch(request(await mount(shop().toolbox), 'visitor', {}, { cookie: 'user=ada' }));
    expect(await response.json()).toEqual({ id: 'ada', caller: 'ada', may: [] });
    expect([Request, Response]).toEqual(before);
  });
});

describe('the data', () => {
  it('holds no secret, also where a result or an error echoes one', async () => {
    const { toolbox, call } = shop();
    const { send } = consoleOf(toolbox);
    const args = { orderId: 'A-1042', cardCode: 'x91z73' };
    const { approvalId } = await call('refund_order', { ...args, amount: 90 });
    const tried = (more, key) => send('try', { name: 'refund_order', key, args: JSON.stringify({ ...args, ...more }) });
    const responses = [
      await tried({ amount: 5 }, 'valid'),
      await tried({ amount: 'x91z73' }, 'invalid'),
      await send('try', { name: 'refund_order', key: 'unparsed', args: '{"cardCode":x91z73}' }),
      await send('inbox'),
      await send('approve', { id: approvalId }),
      await send('records'),
      await send('export', { format: 'csv' }),
    ];
    const texts = await Promise.all(responses.map((response) => response.text()));
    expect(texts.filter((text) => text.includes('x91z73'))).toEqual([]);
    expect(JSON.parse(texts[0])).toMatchObject({ text: expect.stringContaining('paid to [secret]'), redacted: true });
  });

  it('gives the very text that the model would read for wrong arguments', async () => {
    const { toolbox, call } = shop();
    const args = '{"orderId":"1042"}';
    const { text } = await call('get_order', args);
    const tried = await consoleOf(toolbox).ask('try', { name: 'get_order', args, key: 'k' });
    expect(tried).toMatchObject({ status: 'invalid', text, redacted: false });
  });

  it('lists a call whose approver function hangs, and still does not approve it', async () => {
    const rules = [{ tools: 'refund_order', action: 'ask', approver: () => new Promise(() => {}) }];
    const { toolbox, call } = shop({ rules });
    const { approvalId: id } = await call('refund_order', { orderId: 'A-1042', amount: 90 });
    const { ask } = consoleOf(toolbox);
    fakeTimers();
    const afterWaiting = async (ms, answer) => {
      for (let waited = 0; waited < ms; waited += 500) await vi.advanceTimersByTimeAsync(500);
      return answer;
    };
    expect((await afterWaiting(5000, ask('inbox'))).waiting).toHaveLength(1);
    expect(await afterWaiting(40_000, ask('approve', { id }))).toMatchObject({ ok: false });
  });

  it('takes one of many decisions that come at once', async () => {
    const { toolbox, call } = shop();
    const { approvalId: id } = await call('refund_order', { orderId: 'A-1042', amount: 90 });
    const { ask } = consoleOf(toolbox);
    const answers = await Promise.all(Array.from({ length: 10 }, (_, i) => ask(i % 2 ? 'approve' : 'reject', { id })));
    expect(answers.filter(({ ok }) => ok)).toHaveLength(1);
    const decisions = await toolbox.audit.list({ kind: 'decision' });
    expect(decisions.filter(({ outcome }) => outcome !== 'refused')).toHaveLength(1);
  });

  it("gives the visitor's context and caller to a try", async () => {
    const run = (_, { caller, context }) => [caller.id, context];
    const tools = [defineTool({ name: 'who', description: '', effect: 'read', inputSchema: { type: 'object' }, run })];
    const { ask } = consoleOf(createToolbox({ tools }), { ...DANA, caller: { id: 'bot' }, context: 'db' });
    expect((await ask('try', { name: 'who', args: '{}', key: 'k' })).text).toBe('["bot","db"]');
  });

  it('shows a tool of a list that is too long for one request, and one that a rule hides', async () => {
    const tools = Array.from({ length: 150 }, (_, i) =>
      defineTool({
        name: `get.${i}`,
        description: 'Get it.',
        effect: 'read',
        inputSchema: { type: 'object' },
        run() {},
      }),
    );
    const { ask } = consoleOf(createToolbox({ tools, rules: [{ tools: 'get.0', action: 'deny' }] }));
    const { comparison, offered } = await ask('tool', { name: 'get.149', api: 'openai-chat' });
    expect(offered).toBe(true);
    expect(comparison.sent.filter(({ changed }) => changed)[0].text).toBe('"name": "get_149",');
    expect(await ask('tool', { name: 'get.0', api: 'gemini' })).toMatchObject({ offered: false });
  });

  it.each([1, 90, 3000, 100_000, 5_000_000])('plots each call once, over %i minutes', async (minutes) => {
    const store = memoryStore();
    const now = Date.now();
    store.transact([], (transaction) => {
      for (let i = 500; i > 0; i--) {
        const time = new Date(now - (i / 500) * minutes * 60_000).toISOString();
        transaction.record({ time, kind: 'call', outcome: 'ok', caller: 'a', tool: 't', key: String(i) });
      }
    });
    const { toolbox } = shop({ store });
    const { bars } = await consoleOf(toolbox).ask('activity', {});
    expect(bars.length).toBeLessThanOrEqual(73);
    expect(bars.reduce((total, { calls }) => total + (calls.ok ?? 0), 0)).toBe(500);
    for (const { since, until, calls } of bars) {
      expect(await toolbox.audit.list({ since, until, limit: 500 })).toHaveLength(calls.ok ?? 0);
    }
  });

  it("plots one conversation, and the latest of a busy caller's calls", async () => {
    const store = memoryStore({ maxRecords: 20_000 });
    const start = Date.parse('2020-01-01T00:00:00Z');
    const entry = (second, more) => {
      const time = new Date(start + second * 1000).toISOString();
      return { time, kind: 'call', outcome: 'ok', caller: 'busy', tool: 'get_order', key: `k${second}`, ...more };
    };
    await store.transact([], (change) => {
      change.record(entry(0, { caller: 'ann', conversationId: 'talk', outcome: 'invalid', fields: ['orderId'] }));
      change.record(entry(600, { caller: 'ann', conversationId: 'talk' }));
      for (let i = 0; i <= 10_000; i++) change.record(entry(1000 + i));
    });
    const { ask } = consoleOf(shop({ store }).toolbox);
    const talk = await ask('activity', { conversationId: 'talk' });
    expect(talk).toMatchObject({ partial: false, fields: [{ tool: 'get_order', field: 'orderId', wrong: 1 }] });
    expect(talk.bars.filter(({ calls }) => Object.keys(calls).length > 0)).toEqual([
      { since: '2020-01-01T00:00:00.000Z', until: '2020-01-01T00:01:00.000Z', calls: { invalid: 1 } },
      { since: '2020-01-01T00:10:00.000Z', until: '2020-01-01T00:11:00.000Z', calls: { ok: 1 } },
    ]);
    for (const [since, partial] of [
      [undefined, true],
      [entry(1001).time, false],
    ]) {
      const busy = await ask('activity', { caller: 'busy', since });
      expect([busy.partial, busy.bars.reduce((sum, { calls }) => sum + (calls.ok ?? 0), 0)]).toEqual([partial, 10_000]);
    }
  });

  it('shows the name and strictness that a tool has among the others', async () => {
    const names = ['get.it', 'get_it', ...Array.from({ length: 20 }, (_, i) => `get_${i}`)];
    const tools = names.map((name) =>
      defineTool({ name, description: 'Return it.', effect: 'read', inputSchema: {}, run() {} }),
    );
    const { ask } = consoleOf(createToolbox({ tools }));
    for (const api of ['anthropic', 'openai-chat']) {
      for (const [i, expected] of compileTools(tools, api).tools.entries()) {
        const { comparison } = await ask('tool', { name: names[i], api });
        expect(JSON.parse(comparison.sent.map(({ text }) => text).join(''))).toEqual(expected);
      }
    }
  });

  it('does not tell a deferred toolbox that it has too many tools', async () => {
    const tools = Array.from({ length: 21 }, (_, i) =>
      defineTool({ name: `get_${i}`, description: 'Return it.', effect: 'read', inputSchema: {}, run() {} }),
    );
    const rulesOf = async (deferred) =>
      (await consoleOf(createToolbox({ tools, deferred })).ask('tools')).findings.map(({ rule }) => rule);
    expect([await rulesOf(false), await rulesOf(true)]).toEqual([['too-many-tools'], []]);
  });

  it('lets the server do other work while it lints', async () => {
    const { ask } = consoleOf(shop().toolbox);
    // On this clock, each tool takes most of a turn.
    let now = 0;
    vi.spyOn(performance, 'now').mockImplementation(() => (now += 6));
    const listing = ask('tools');
    let turns = 0;
    while (!(await Promise.race([listing, setImmediate()]))) turns++;
    expect(turns).toBeGreaterThanOrEqual(8);
  });

  it('says how old a check of the chain is, when a slow one is reused', async () => {
    const store = memoryStore();
    const { verify } = store;
    store.verify = () => {
      travel(2000);
      return verify();
    };
    const { ask } = consoleOf(shop({ store }).toolbox);
    const first = await ask('chain', {});
    travel(70_000);
    expect(await ask('chain', {})).toMatchObject({ checkedAt: first.checkedAt, ageMs: first.ageMs + 70_000 });
  });

  it('walks the chain once for visitors who come together', async () => {
    const store = memoryStore();
    const { verify } = store;
    const finish = [];
    store.verify = () => new Promise((resolve) => finish.push(() => resolve(verify())));
    const { ask } = consoleOf(shop({ store }).toolbox);
    const answers = Promise.all([ask('chain', {}), ask('chain', { again: true }), ask('chain', {})]);
    await vi.waitUntil(() => finish.length > 0, 20_000);
    finish[0]();
    expect((await answers).map(({ ok }) => ok)).toEqual([true, true, true]);
    expect(finish).toHaveLength(1);
  });
});
