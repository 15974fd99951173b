// How soon a follower hears of a decision that another process makes, what it costs while idle, and how fast it catches up.
// Run `node bench/follow.js` after a build. With TOOLCRIB_TEST_POSTGRES set to a URL, it measures PostgreSQL too.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { createToolbox, defineTool } from '../dist/index.js';
import { postgresStore, sqliteStore } from '../dist/store.js';

const [DECISIONS, WAITING, IDLE_MS] = [100, 5000, 20_000];
const pay = defineTool({ name: 'pay', description: 'Pay.', effect: 'write', inputSchema: { n: 'number' }, run() {} });

/** One clock for all processes of a machine. */
const now = () => Number(process.hrtime.bigint()) / 1e6;

function open({ file, url, schema }) {
  const pool = url && new pg.Pool({ connectionString: url, options: `-c search_path=${schema}` });
  return { pool, toolbox: createToolbox({ tools: [pay], store: pool ? postgresStore(pool) : sqliteStore(file) }) };
}

async function follower(database) {
  const { toolbox } = open(database);
  const start = now();
  await toolbox.follow('all', () => {}, { untilIdle: true });
  const perSecond = (1000 * WAITING) / (now() - start);
  toolbox.follow('decisions', () => process.send(now()), { filter: { kind: 'decision' } });
  await setTimeout(2000);
  const before = process.cpuUsage();
  await setTimeout(IDLE_MS);
  const { user, system } = process.cpuUsage(before);
  process.send({ perSecond, idle: (user + system) / 1000 / IDLE_MS });
}

async function measure(name, database) {
  const { toolbox, pool } = open(database);
  await pool?.query(`CREATE SCHEMA ${database.schema}`);
  const asked = await Promise.all(
    Array.from({ length: WAITING }, (_, n) => toolbox.call({ name: 'pay', arguments: { n } })),
  );
  const child = fork(new URL(import.meta.url), [JSON.stringify(database)]);
  try {
    const [{ perSecond, idle }] = await once(child, 'message');
    const delays = [];
    for (const { approvalId } of asked.slice(0, DECISIONS)) {
      await setTimeout(20 + Math.random() * 100);
      const start = now();
      const [[heardAt]] = await Promise.all([
        once(child, 'message'),
        toolbox.approvals.approve(approvalId, { by: { id: 'sue' } }),
      ]);
      delays.push(heardAt - start);
    }
    const [median, p95] = [0.5, 0.95].map((share) => delays.sort((a, b) => a - b)[share * DECISIONS].toFixed(0));
    const rest = `${(100 * idle).toFixed(2)}% of a core while idle; catches up at ${perSecond.toFixed(0)} records a second`;
    console.log(`${name}: hears of a decision in ${median} ms (95%: ${p95} ms); ${rest}`);
  } finally {
    child.kill();
    await toolbox.close();
    await pool?.query(`DROP SCHEMA ${database.schema} CASCADE`);
    await pool?.end();
  }
}

if (process.send) await follower(JSON.parse(process.argv[2]));
else {
  const folder = mkdtempSync(join(tmpdir(), 'toolcrib-bench-'));
  await measure('SQLite', { file: join(folder, 'crib.db') }).finally(() => rmSync(folder, { recursive: true }));
  const url = process.env.TOOLCRIB_TEST_POSTGRES;
  if (url) await measure('PostgreSQL', { url, schema: `bench_${process.pid}` });
}
