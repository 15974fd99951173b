// Writes a second on PostgreSQL, with 2 ms added to each round trip, beside a built copy of release 0.1.0. After a build:
//   BASELINE=/path/to/0.1.0 .ci/postgres run npx jiti bench/store-clients.ts
// On a busy machine it measures the wait for a core. A larger DELAY_MS then shows the effect of round trips.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { resolve } from 'node:path';
import pg from 'pg';
import { HAS_PGBOUNCER, startPgBouncer } from '../test/support/pgbouncer.ts';

const { BASELINE, TOOLCRIB_TEST_POSTGRES: POSTGRES } = process.env;
assert(BASELINE && POSTGRES, 'Set BASELINE and TOOLCRIB_TEST_POSTGRES.');
const DELAY_MS = Number(process.env.DELAY_MS ?? 2);
const [SECONDS, ROUNDS] = [2, 3];

const load = async (folder) => ({
  ...(await import(resolve(folder, 'dist/index.js'))),
  ...(await import(resolve(folder, 'dist/store.js'))),
});
const [old, current] = [await load(BASELINE), await load('.')];

/** Passes connections on to `target`, and holds back all that a client sends. */
async function delayingProxy(target) {
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ ...target, noDelay: true });
    client.on('data', (chunk) => setTimeout(() => server.write(chunk), DELAY_MS));
    server.pipe(client);
    client.on('error', () => {}).on('close', () => server.destroy());
    server.on('error', () => client.destroy());
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return proxy;
}

/** Each client has a pool and a store of its own, as a serverless function has. */
async function writesPerSecond({ release, clients, inFlight = 1, limits = [], pooler }) {
  const schema = `bench_${Date.now()}`;
  const admin = new pg.Pool({ connectionString: POSTGRES });
  await admin.query(`CREATE SCHEMA ${schema}`);
  const { hostname, port, username, password, pathname } = new URL(POSTGRES);
  const bouncer = pooler && (await startPgBouncer(POSTGRES, schema));
  const proxy = await delayingProxy(
    bouncer ? { path: `${bouncer.options.host}/.s.PGSQL.6432` } : { host: hostname, port },
  );
  const login = bouncer?.options ?? {
    user: username,
    password,
    database: pathname.slice(1),
    options: `-c search_path=${schema}`,
  };

  const pay = release.defineTool({
    name: 'pay',
    description: 'Pay.',
    effect: 'write',
    inputSchema: { id: 'string' },
    run: () => 'Paid.',
  });
  const pools = Array.from(
    { length: clients },
    () => new pg.Pool({ ...login, host: '127.0.0.1', port: proxy.address().port, max: 4 }),
  );
  const toolboxes = pools.map((pool) =>
    release.createToolbox({
      tools: [pay],
      rules: [{ tools: 'pay', action: 'allow' }],
      limits,
      store: release.postgresStore(pool),
    }),
  );
  async function writeFor(seconds) {
    const start = performance.now();
    let count = 0;
    const writer = async (toolbox) => {
      do {
        const key = crypto.randomUUID();
        const outcome = await toolbox.call({ name: 'pay', arguments: { id: key } }, { key });
        if (outcome.status !== 'ok') throw outcome.error ?? new Error(outcome.text);
        count++;
      } while (performance.now() - start < seconds * 1000);
    };
    await Promise.all(toolboxes.flatMap((toolbox) => Array.from({ length: inFlight }, () => writer(toolbox))));
    return count / ((performance.now() - start) / 1000);
  }

  try {
    await writeFor(0.5);
    const rate = await writeFor(SECONDS);
    assert((await toolboxes[0].audit.verify()).ok);
    return rate;
  } finally {
    await Promise.all(toolboxes.map((toolbox) => toolbox.close()));
    await Promise.all(pools.map((pool) => pool.end()));
    proxy.close();
    await bouncer?.stop();
    await admin.query(`DROP SCHEMA ${schema} CASCADE`);
    await admin.end();
  }
}

const limits = [{ tools: 'pay', per: 'all', max: 1e6, every: '1h' }];
const cases = {
  '0.1.0, one client': { release: old, clients: 1 },
  '0.1.0, 16 clients': { release: old, clients: 16 },
  '0.1.0, 64 in flight': { release: old, clients: 1, inFlight: 64 },
  'one client': { release: current, clients: 1 },
  '16 clients': { release: current, clients: 16 },
  '64 in flight': { release: current, clients: 1, inFlight: 64 },
  '16 clients that share one limit': { release: current, clients: 16, limits },
  ...(HAS_PGBOUNCER && { '16 clients behind PgBouncer': { release: current, clients: 16, pooler: true } }),
};
const rates = Object.fromEntries(Object.keys(cases).map((name) => [name, []]));
for (let round = 0; round < ROUNDS; round++) {
  for (const [name, settings] of Object.entries(cases)) rates[name].push(await writesPerSecond(settings));
}
const median = (name) => rates[name].toSorted((a, b) => a - b)[ROUNDS >> 1];
for (const name of Object.keys(cases)) {
  console.log(
    `${name}: ${median(name).toFixed(0)} writes/s, ${(median(name) / median('0.1.0, one client')).toFixed(1)}x`,
  );
}
