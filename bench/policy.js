// What a policy costs. After a build: node --expose-gc bench/policy.js [file] [history] [replay]
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createToolbox, defineTool, memoryStore } from '../dist/index.js';
import { parsePolicy, replayPolicy } from '../dist/policy.js';
import { sqliteStore } from '../dist/store.js';

const RECORDS = Number(process.env.RECORDS ?? 1_000_000);
assert(globalThis.gc, 'Run node with --expose-gc.');

const toolOf = (name, effect, inputSchema) =>
  defineTool({ name, description: 'One order.', effect, inputSchema, run: ({ order }) => ({ id: order, total: 80 }) });
const toolsWith = (effect) => [
  toolOf('get_order', 'read', { order: 'string' }),
  toolOf('refund', effect, { order: 'string', amount: 'number' }),
];
const getOrder = (order) => ({ name: 'get_order', arguments: { order } });
const refund = (order, amount = 20) => ({ name: 'refund', arguments: { order, amount } });

/** Each rule, as a file has it and as code does. */
const RULES = [
  ['allow', 'args.amount * 2 <= 100', ({ args }) => args.amount * 2 <= 100],
  [
    'ask',
    "args.amount > 5000 && caller.role != 'lead'",
    ({ args, caller }) => args.amount > 5000 && caller.role !== 'lead',
  ],
  ['deny', "caller.role in ['guest', 'trainee']", ({ caller }) => ['guest', 'trainee'].includes(caller.role)],
  ['deny', "args.order.startsWith('test-')", ({ args }) => args.order.startsWith('test-')],
];
const LOOK_FIRST = [
  'deny',
  "!history.exists(c, c.tool == 'get_order' && c.result.id == args.order)",
  ({ args, history }) => !history.some((c) => c.tool === 'get_order' && c.result.id === args.order),
  ['history'],
];
const inFile = (rules, limits) =>
  parsePolicy({ version: 1, rules: rules.map(([action, when]) => ({ tools: 'refund', action, when })), limits });
const inCode = (rules) => rules.map(([action, , when, uses]) => ({ tools: 'refund', action, when, uses }));
const chat = (conversationId) => ({ caller: { id: 'ann', role: 'agent' }, conversationId });

async function cpuOf(work) {
  const start = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(start);
  return user + system;
}
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

async function inFolder(work) {
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-bench-'));
  await work(join(folder, 'crib.db')).finally(() => rmSync(folder, { recursive: true, force: true }));
}

/** The two take turns, on the memory store, where the rules are the largest share of a call. */
async function file() {
  for (const [label, effect, rules, steps, calls] of [
    ['four rules, a read', 'read', RULES, 0, 4000],
    ['four rules, a write', 'write', RULES, 0, 1000],
    ['and history, from step 10', 'write', [...RULES, LOOK_FIRST], 10, 10],
    ['and history, from step 1,000', 'write', [...RULES, LOOK_FIRST], 1000, 200],
  ]) {
    const [policy, code] = [inFile(rules, []), inCode(rules)];
    async function microsecondsWith(options) {
      const toolbox = createToolbox({ tools: toolsWith(effect), store: memoryStore(), ...options });
      const chats = Array.from({ length: steps === 10 ? 50 : 1 }, (_, i) => chat(`c${i}`));
      for (const each of chats) {
        for (let step = 1; step <= steps; step++) await toolbox.call(getOrder(step === steps ? 'A' : `O${step}`), each);
        await toolbox.call(refund('A'), each);
      }
      const cpu = await cpuOf(async () => {
        for (const each of chats)
          for (let i = 0; i < calls; i++) assert.equal((await toolbox.call(refund('A', i / 100), each)).status, 'ok');
      });
      return cpu / calls / chats.length;
    }
    const rounds = [];
    for (let round = 0; round < 21; round++)
      rounds.push([await microsecondsWith({ policy }), await microsecondsWith({ rules: code })]);
    const [asFile, asCode] = [0, 1].map((side) => median(rounds.map((round) => round[side])).toFixed(1));
    console.log(
      `${label}: ${asFile} µs as a file, ${asCode} µs in code: ${median(rounds.map(([a, b]) => a / b)).toFixed(2)}x`,
    );
  }
}

/** One process reads, and another refunds, so that each step is new to it. */
const history = () =>
  inFolder(async (path) => {
    const store = sqliteStore(path);
    let rows = 0;
    const get = (id) => {
      if (id.startsWith('history:')) rows++;
      return store.get(id);
    };
    const open = (on) =>
      createToolbox({ tools: toolsWith('write'), policy: inFile([...RULES, LOOK_FIRST], []), store: on });
    const [reader, refunder] = [open(sqliteStore(path)), open({ ...store, get })];
    async function rowsOf(toolbox, order) {
      rows = 0;
      assert.equal((await toolbox.call(refund(order), chat('long'))).status, 'ok');
      return rows;
    }
    for (let step = 2; step <= 1000; step += 2) {
      await reader.call(getOrder(`O${step}`), chat('long'));
      const read = await rowsOf(refunder, `O${step}`);
      if (step === 10 || step === 1000) console.log(`step ${step}: ${read} rows of history read`);
    }
    console.log(`a process that is new to the conversation: ${await rowsOf(open({ ...store, get }), 'O2')} rows, once`);
    await Promise.all([reader.close(), refunder.close()]);
  });

/** The records are of real calls: a look and a refund in each conversation, for many customers. */
const replay = () =>
  inFolder(async (path) => {
    const toolbox = createToolbox({ tools: toolsWith('write'), policy: inFile(RULES, []), store: sqliteStore(path) });
    let made = 0;
    const converse = async () => {
      for (let i = made++; 6 * i < RECORDS; i = made++) {
        for (const call of [
          getOrder(`O${i % 5000}`),
          getOrder('other'),
          refund(`O${i % 5000}`, i % 50),
          refund(`P${i % 5000}`),
        ])
          await toolbox.call(call, chat(`c${i}`));
      }
    };
    await Promise.all(Array.from({ length: 256 }, converse));
    const limits = [{ tools: 'refund', sum: 'args.amount', max: 500, every: '1d', per: 'args.order' }];
    const heaps = [];
    function onProgress({ done, total }) {
      if (done < ((heaps.length + 1) * total) / 5) return;
      globalThis.gc();
      heaps.push((process.memoryUsage().heapUsed / 2 ** 20).toFixed(0));
    }
    const started = performance.now();
    let report;
    const cpu = await cpuOf(async () => {
      report = await replayPolicy(toolbox, inFile([...RULES, LOOK_FIRST], limits), { onProgress });
    });
    const [{ seq }] = await toolbox.audit.list({ limit: 1 });
    const seconds = `${(cpu / 1e6).toFixed(0)} s of CPU (${((performance.now() - started) / 1000).toFixed(0)} s)`;
    console.log(`${seq} records in ${seconds}: ${report.changed} of ${report.judged} calls changed`);
    console.log(`heap after each fifth: ${heaps.join(', ')} MB`);
    await toolbox.close();
  });

const chosen = process.argv.slice(2);
for (const [name, run] of Object.entries({ file, history, replay }))
  if (chosen.length === 0 || chosen.includes(name)) await run();
