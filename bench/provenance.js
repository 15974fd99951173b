// What a labelled call costs early and late in a conversation, in CPU time. Run `node bench/provenance.js` after a build.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createToolbox, defineTool, memoryStore } from '../dist/index.js';
import { sqliteStore } from '../dist/store.js';

const [ROUNDS, SAMPLE] = [15, 10];
const LABELS = { find: { vouches: { email: 'person' } }, send: { targets: { to: 'person' } } };
const RULES = [{ tools: '*', action: 'allow' }];
const NOTE = 'A note of about the usual length, with a link to https://example.com/page in it. '.repeat(10);
const addressOf = (number) => `person${number}@example.com`;
const tools = [
  defineTool({
    name: 'find',
    description: 'Find.',
    effect: 'read',
    inputSchema: { number: 'number' },
    run: ({ number }) => ({ email: addressOf(number), note: NOTE }),
  }),
  defineTool({
    name: 'send',
    description: 'Send.',
    effect: 'write',
    inputSchema: { to: 'string', body: 'string' },
    run() {},
  }),
];

/** A conversation in which the user writes at every tenth step. `time` gives microseconds for each call. */
function conversationOn(toolbox, door) {
  const conversationId = crypto.randomUUID();
  const [userMessages, history] = [[], []];
  const { answer } = toolbox.for('anthropic', { conversationId });
  let steps = 0;
  async function call(name, input) {
    if (steps++ % 10 === 0) {
      userMessages.push(`Now the next one, please, which is number ${steps}.`);
      history.push({ role: 'user', content: userMessages.at(-1) });
    }
    if (door === 'call') return toolbox.call({ name, arguments: input }, { conversationId, userMessages });
    const content = [{ type: 'tool_use', id: `call_${steps}`, name, input }];
    const { messages, outcomes } = await answer(
      { id: `${conversationId}${steps}`, content, stop_reason: 'tool_use' },
      { history },
    );
    history.push(...messages);
    return outcomes[0];
  }
  async function send(number) {
    const { status } = await call('send', { to: addressOf(number), body: `Hello again, at step ${steps}.` });
    if (status !== 'ok') throw new Error(`A traced call was ${status}.`);
  }
  return {
    async growTo(count) {
      while (steps < count) {
        const number = steps;
        await call('find', { number });
        await send(number);
      }
    },
    async time() {
      const before = process.cpuUsage();
      for (let i = 0; i < SAMPLE; i++) await send(0);
      const { user, system } = process.cpuUsage(before);
      return (user + system) / SAMPLE;
    },
  };
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const folder = mkdtempSync(join(tmpdir(), 'toolcrib-bench-'));
const rows = [];
// Until the code is compiled, the compiler's threads count as CPU time.
const warm = createToolbox({ tools, store: memoryStore(), rules: RULES, provenance: LABELS });
for (const door of ['call', 'answer', 'call', 'answer']) await conversationOn(warm, door).growTo(1500);
for (const [store, door] of [
  ['memory', 'call'],
  ['sqlite', 'call'],
  ['memory', 'answer'],
]) {
  for (const labels of [true, false]) {
    const toolbox = createToolbox({
      tools,
      store: store === 'memory' ? memoryStore() : sqliteStore(join(folder, `${labels}.db`)),
      rules: RULES,
      provenance: labels ? LABELS : undefined,
    });
    const long = conversationOn(toolbox, door);
    await long.growTo(1000);
    const [early, late] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      const short = conversationOn(toolbox, door);
      await short.growTo(10);
      early.push(await short.time());
      late.push(await long.time());
    }
    const [at10, at1000] = [median(early), median(late)].map(Math.round);
    rows.push({
      store,
      door,
      labels,
      'µs at step 10': at10,
      'µs at step 1,000': at1000,
      ratio: +(at1000 / at10).toFixed(2),
    });
    await toolbox.close();
  }
}
rmSync(folder, { recursive: true });
console.table(rows);
