// Two properties of secrets: none is kept or shown, and nothing else is hidden.
import { trace } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import fc from 'fast-check';
import { createToolbox, memoryStore, runLoop, ToolError, toolContent } from 'toolcrib';
import { scriptedModel } from 'toolcrib/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { ALLOW_ALL, spyTool } from '../support/stores.ts';
import { watched } from '../support/watched-store.ts';

const exporter = new InMemorySpanExporter();
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));

const oneOf = fc.constantFrom;
const json = JSON.stringify;
const SECRET_NAMES = ['password', 'api_key', 'accessToken', 'Authorization', 'credentials', 'clientSecret'];

/** Each has this mark in it, among characters that JSON or a URL would escape. */
const MARK = 'c4n4ry';
const canary = fc
  .tuple(fc.nat(), oneOf('', ' ', '"', '\\', '&é', '}', '\n'))
  .map(([n, odd]) => `k${n}${odd}${MARK}${odd}9`);

/** The value of a secret field, and a field of that kind somewhere in data, in JSON text or in prose around that. */
const secretValue = fc
  .tuple(
    canary,
    oneOf(
      (s) => s,
      (s) => [s],
      (s) => ({ id: 'a', key: s }),
      (s) => `Bearer ${s}`,
    ),
  )
  .map(([s, wrap]) => wrap(s));
const WRAPPERS = [
  (value) => ({ status: 200, body: value }),
  (value) => [1, value],
  (value) => json(value),
  (value) => json(value, null, 2),
  (value) => `It said "hello": ${json(value)}. That is all.`,
  (value) => `\`\`\`json\n${json(value, null, 2)}\n\`\`\``,
];
const planted = fc
  .tuple(oneOf(...SECRET_NAMES), secretValue, fc.array(oneOf(...WRAPPERS), { maxLength: 4 }))
  .map(([name, value, wrappers]) => wrappers.reduce((inner, wrap) => wrap(inner), { user: 'ann', [name]: value }));

const ECHOES = [
  (s) => s,
  (s) => `GET /?q=${encodeURIComponent(s)} failed`,
  (s) => json({ said: s }),
  (s) => ({ [s]: 1 }),
];
const asText = (value) => (typeof value === 'string' ? value : json(value));
const ENDINGS = [
  (value) => value,
  (value) => toolContent([{ type: 'text', text: asText(value) }], value),
  (value) => Promise.reject(new Error('It failed.', { cause: new Error(asText(value)) })),
  (value) => Promise.reject(new ToolError(asText(value))),
  (value) => Promise.reject(value),
  (value, { progress }) => progress({ progress: 1, message: asText(value) }),
];

const SCHEMAS = [
  { type: 'object', properties: { note: { type: 'string' }, card: { type: 'string', writeOnly: true }, more: {} } },
  { type: 'object', properties: { note: { type: 'string' }, more: {} } },
  z.object({
    note: z.string().optional(),
    card: z
      .string()
      .meta({ format: 'password' })
      .transform((card) => `${card.slice(1)}!`)
      .optional(),
    more: z.any().optional(),
  }),
];

test('canaries in arguments, callers, results and errors reach no store, event or span', async () => {
  const example = fc.record({
    effect: oneOf('read', 'write'),
    asks: fc.boolean(),
    inLoop: fc.boolean(),
    inputSchema: oneOf(...SCHEMAS),
    args: fc.record(
      { note: fc.oneof(oneOf('Hello.'), planted.map(asText)), card: canary, more: planted },
      { requiredKeys: [] },
    ),
    repeatsCard: fc.boolean(),
    token: canary,
    found: planted,
    echo: oneOf(...ECHOES),
    end: oneOf(...ENDINGS),
    present: oneOf(undefined, (result) => `Found ${json(result)}`),
  });
  const statuses = new Set();
  const property = fc.asyncProperty(
    example,
    async ({ effect, asks, inLoop, inputSchema, token, found, echo, end, present, ...given }) => {
      const repeats = given.repeatsCard && given.args.card && inputSchema !== SCHEMAS[1];
      const args = repeats ? { ...given.args, note: `Card ${given.args.card}` } : given.args;
      const run = (got, call) => end([found, got, echo(call.caller.accessToken), echo(got.card ?? '')], call);
      const store = watched(memoryStore());
      const tools = [spyTool('act', effect, { inputSchema, run, present })];
      const toolbox = createToolbox({
        tools,
        rules: asks ? [{ tools: '*', action: 'ask' }] : ALLOW_ALL,
        store,
        tracing: 'arguments',
      });
      const events = [];
      const listen = (event) => events.push(event);
      const [call, caller] = [
        { name: 'act', arguments: args },
        { id: 'ann', accessToken: token },
      ];
      const model = scriptedModel(({ results }) => (results.length ? 'Done.' : { calls: [call] }));
      let saved = { prompt: 'Go.' };
      async function send() {
        if (!inLoop) return toolbox.call(call, { caller, key: 'k', onVerdict: listen, onProgress: listen });
        const { conversation, outcomes } = await runLoop({
          toolbox,
          model,
          caller,
          stream: true,
          onEvent: listen,
          ...saved,
        });
        saved = { conversation };
        return outcomes[0];
      }

      exporter.reset();
      await toolbox.approvals.approve((await send()).approvalId, { by: { id: 'sue', sessionToken: token } });
      statuses.add((await send())?.status);
      const streamed = events.map(({ type, value }) => (type === 'call_delta' ? value : '')).join('');
      const spans = exporter
        .getFinishedSpans()
        .map(({ name, attributes, events, status }) => [name, attributes, events, status]);
      expect(spans).not.toEqual([]);
      expect(json([store.written, events, streamed, spans])).not.toContain(MARK);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 600 });
  expect([...statuses]).toEqual(expect.arrayContaining(['ok', 'failed', 'interrupted', 'invalid']));
});

/** What an approver should be shown, worked out apart from the gate. */
function withoutSecretValues(value) {
  if (Array.isArray(value)) return value.map(withoutSecretValues);
  if (typeof value === 'string' && /^[[{]/.test(value)) return json(withoutSecretValues(JSON.parse(value)));
  if (typeof value !== 'object' || value === null) return value;
  const isSecret = (key, item) => SECRET_NAMES.includes(key) && item !== null && typeof item !== 'boolean';
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, isSecret(key, item) ? '[secret]' : withoutSecretValues(item)]),
  );
}

test('what the approver is shown is what the handler gets, but for the values of secret fields', async () => {
  // Few words, so that a secret often repeats a key or another value.
  const words = ['amount', 'is_admin', 'GB29-4471', 'eve@example.com', 'rm -r data', '1234', 'ok'];
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { depthSize: 'small' },
      oneOf(...words, 1234, true, null),
      tie('object'),
      fc.array(tie('value'), { maxLength: 3 }),
      tie('object').map(json),
      tie('object').map((object) => `sh ${json(object)}`),
    ),
    object: fc.dictionary(oneOf(...words, 'password', 'api_key'), tie('value'), { maxKeys: 3, noNullPrototype: true }),
  }));
  const counts = { pending: 0, invalid: 0, masked: 0, edited: 0 };
  const edits = oneOf(
    (args) => args,
    (args) => ({ ...args, to: 'edited' }),
    (args) => ({ ...args, items: args.items.toReversed() }),
    (args) => ({ ...args, items: args.items.slice(1) }),
  );
  const example = fc.record(
    { to: value, items: fc.array(value, { maxLength: 3 }), password: oneOf(...words, 'hunter2') },
    { noNullPrototype: true },
  );

  const property = fc.asyncProperty(example, edits, async (args, edit) => {
    const inputSchema = {
      type: 'object',
      properties: { to: {}, items: { type: 'array' }, password: { type: 'string' } },
    };
    const tool = spyTool('act', 'write', { inputSchema });
    const toolbox = createToolbox({ tools: [tool], store: memoryStore() });
    const call = () => toolbox.call({ name: 'act', arguments: args }, { key: 'k' });
    const { status, approvalId, args: shown } = await call();
    counts[status]++;
    if (status === 'invalid') return tool.runs.length === 0;
    expect(shown).toEqual(withoutSecretValues(args));
    if (json([shown.to, shown.items]).includes('[secret]')) counts.masked++;

    const { ok, approval } = await toolbox.approvals.approve(approvalId, { by: { id: 'sue' }, args: edit(shown) });
    await call();
    if (!ok) return tool.runs.length === 0;
    if (approval.editedArgs) counts.edited++;
    const [got] = tool.runs;
    expect(withoutSecretValues(got)).toEqual(edit(shown));
    // Each item keeps its own secrets.
    for (const item of got.items) expect(args.items).toContainEqual(item);
    const [intent] = await toolbox.audit.list({ kind: 'intent' });
    expect([intent.args, intent.editedArgs ?? intent.args]).toEqual([shown, edit(shown)]);
    return true;
  });
  await fc.assert(property, { seed: 1, numRuns: 1500 });
  for (const count of Object.values(counts)) expect(count).toBeGreaterThan(50);
});
