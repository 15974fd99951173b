// What the gate and its stores cost. After a build:
//   node --expose-gc node_modules/jiti/lib/jiti-cli.mjs bench/store.ts [call] [batching] [million] [waiting]
// With TOOLCRIB_TEST_POSTGRES set (".ci/postgres run ..."), the last three run on PostgreSQL too.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { createToolbox, defineTool } from '../dist/index.js';
import { memoryStore, postgresStore, sqliteStore } from '../dist/store.js';

const MILLION = Number(process.env.RECORDS ?? 1_000_000);
const POSTGRES = process.env.TOOLCRIB_TEST_POSTGRES;
const { gc } = globalThis;
assert(gc, 'Run node with --expose-gc.');

const toolOf = (name, effect) =>
  defineTool({
    name,
    description: 'One order.',
    effect,
    inputSchema: { orderId: 'string' },
    run: async ({ orderId }) => ({ orderId, status: 'shipped' }),
  });
const toolboxOn = (store) =>
  createToolbox({
    tools: [toolOf('get_order', 'read'), toolOf('cancel_order', 'write')],
    rules: [{ name: 'cancelling', tools: 'cancel_order', action: 'allow' }],
    store,
  });

async function secondsOf(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** Makes `count` calls, `inFlight` at a time, and returns how many a second. */
async function throughput(toolbox, name, count, inFlight) {
  let next = 0;
  const caller = async () => {
    while (next < count) {
      const outcome = await toolbox.call({ name, arguments: `{"orderId":"A-${next++}"}` });
      if (outcome.status !== 'ok') throw outcome.error;
    }
  };
  return count / (await secondsOf(() => Promise.all(Array.from({ length: inFlight }, caller))));
}

function megabytes() {
  gc();
  const { heapUsed, rss } = process.memoryUsage();
  return { heap: Math.round(heapUsed / 1e6), rss: Math.round(rss / 1e6) };
}

async function timeAndMemory(work) {
  const samples = [megabytes()];
  const sampler = setInterval(() => samples.push(megabytes()), 1000);
  const seconds = await secondsOf(work).finally(() => clearInterval(sampler));
  const range = (kind) => `${samples[0][kind]} to at most ${Math.max(...samples.map((each) => each[kind]))} MB`;
  return `of ${MILLION} records takes ${seconds.toFixed(1)} s; heap ${range('heap')}, resident ${range('rss')}`;
}

async function onEmptyStore(name, options, work) {
  const folder = mkdtempSync(join(process.env.BENCH_DIR ?? tmpdir(), 'toolcrib-bench-'));
  const schema = `bench_${Date.now()}`;
  const pool =
    name === 'postgres' ? new pg.Pool({ connectionString: POSTGRES, options: `-c search_path=${schema}` }) : undefined;
  await pool?.query(`CREATE SCHEMA ${schema}`);
  const open = () => (pool ? postgresStore(pool, options) : sqliteStore(join(folder, 'crib.db'), options));
  const store = open();
  const toolbox = toolboxOn(store);
  try {
    return await work(toolbox, { store, open, pool });
  } finally {
    await toolbox.close();
    await pool?.query(`DROP SCHEMA ${schema} CASCADE`);
    await pool?.end();
    rmSync(folder, { recursive: true });
  }
}

const STORES = POSTGRES ? ['sqlite', 'postgres'] : ['sqlite'];
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const parts = {
  async call() {
    const toolbox = toolboxOn(memoryStore());
    const rounds = [];
    for (let round = 0; round < 10; round++) {
      const microseconds = 1e6 / (await throughput(toolbox, 'get_order', 100_000, 1));
      rounds.push({ microseconds, heap: megabytes().heap });
    }
    const time = median(rounds.map(({ microseconds }) => microseconds)).toFixed(1);
    console.log(
      `memory: a read takes ${time} µs; heap ${rounds[0].heap} MB after 100,000 calls, ${rounds[9].heap} MB after a million`,
    );
    console.log(
      `memory: a write takes ${(1e6 / (await throughput(toolbox, 'cancel_order', 50_000, 1))).toFixed(1)} µs`,
    );
  },

  async batching() {
    for (const store of STORES) {
      for (const tool of ['get_order', 'cancel_order']) {
        const rate = (options, count) =>
          onEmptyStore(store, options, async (toolbox) => {
            await throughput(toolbox, tool, 256, 64);
            return throughput(toolbox, tool, count, 64);
          });
        const [single, batched] = [[], []];
        for (let round = 0; round < 3; round++) {
          single.push(await rate({ batchSize: 1 }, 1000));
          batched.push(await rate({}, 10_000));
        }
        const [slow, fast] = [median(single), median(batched)].map(Math.round);
        console.log(
          `${store}, ${tool}, 64 in flight: ${fast} calls/s; ${slow} with a commit per record (${(fast / slow).toFixed(1)}x)`,
        );
      }
    }
  },

  async million() {
    for (const name of STORES) {
      await onEmptyStore(name, {}, async (toolbox, { store, pool }) => {
        const { audit } = toolbox;
        const start = await fill(store);
        await pool?.query('ANALYZE');
        const streams = {
          verify: async () => assert.equal((await audit.verify()).records, MILLION),
          export: async () => {
            let lines = 0;
            for await (const _ of audit.export()) lines++;
            assert.equal(lines, MILLION);
          },
        };
        for (const [what, work] of Object.entries(streams))
          console.log(`${name}: ${what} ${await timeAndMemory(work)}`);
        const queries = {
          'newest page': () => audit.list(),
          'deep page': () => audit.list({ before: 5000 }),
          'one conversation': () => audit.list({ conversationId: 'chat-7' }),
          'caller and outcome': () => audit.list({ caller: 'user-7', outcome: 'invalid' }),
          'caller, tool and ok': () => audit.list({ caller: 'user-7', tool: 'tool_8', outcome: 'ok' }),
          'a tool with no calls': () => audit.list({ tool: 'none', kind: 'call' }),
          'the first day': () => audit.list({ until: start + 86_400_000 }),
          'since the first day': () => audit.list({ since: start + 86_400_000 }),
          'statistics by day': () => audit.stats({ by: 'day' }),
          'statistics by hour': () => audit.stats(),
        };
        for (const [what, query] of Object.entries(queries)) {
          console.log(`${name}: ${what}: ${((await secondsOf(query)) * 1000).toFixed(0)} ms`);
        }
        const by = { id: 'bench' };
        const removals = {
          erase: async () => assert.equal((await audit.erase({ containing: 'old-order' }, { by })).records, MILLION),
          prune: () => audit.prune({ before: start + 90 * 86_400_000 }, { by }),
        };
        for (const [what, work] of Object.entries(removals)) {
          const [waits, stop] = [[], new AbortController()];
          const calling = (async () => {
            while (!stop.signal.aborted)
              waits.push(
                await secondsOf(() => throughput(toolbox, 'cancel_order', 1, 1)).finally(() => setTimeout(50)),
              );
          })();
          const figures = await timeAndMemory(work).finally(() => stop.abort());
          await calling;
          const [usual, worst] = [median(waits), Math.max(...waits)].map((seconds) => (seconds * 1000).toFixed(0));
          console.log(`${name}: ${what} ${figures}; a write meanwhile takes ${usual} ms, and at worst ${worst} ms`);
        }
        assert((await audit.verify()).ok);
      });
    }
  },

  async waiting() {
    for (const name of STORES) {
      await onEmptyStore(name, {}, async (toolbox, { open }) => {
        const other = open();
        const delays = [];
        for (let seq = 0; seq < 40; seq++) {
          const heard = other.waitForRecords(seq);
          await setTimeout(Math.random() * 200);
          await throughput(toolbox, 'get_order', 1, 1);
          delays.push(await secondsOf(() => heard));
        }
        const before = process.cpuUsage();
        await other.waitForRecords(40, AbortSignal.timeout(10_000));
        const { user, system } = process.cpuUsage(before);
        const [delay, share] = [median(delays) * 1000, (user + system) / 100_000];
        console.log(
          `${name}: another connection hears of a record in ${delay.toFixed(0)} ms; waiting takes ${share.toFixed(2)}% of a core`,
        );
        await other.close();
      });
    }
  },
};

/** Ninety days of calls by 1,000 callers to 20 tools. Returns when they began. */
async function fill(store) {
  const span = 90 * 86_400_000;
  const start = Date.now() - span;
  const entryOf = (i) => ({
    time: new Date(start + (i * span) / MILLION).toISOString(),
    kind: 'call',
    caller: `user-${i % 1000}`,
    tool: `tool_${i % 20}`,
    key: crypto.randomUUID(),
    durationMs: 20 + (i % 97),
    conversationId: `chat-${i >> 4}`,
    args: { orderId: `old-order-${i}` },
    ...(i % 23 ? { outcome: 'ok', result: '{"status":"shipped"}' } : { outcome: 'invalid', fields: ['orderId'] }),
  });
  for (let first = 0; first < MILLION; first += 2000) {
    await store.transact([], (transaction) => {
      for (let i = first; i < Math.min(first + 2000, MILLION); i++) transaction.record(entryOf(i));
    });
  }
  return start;
}

for (const part of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) await parts[part]();
