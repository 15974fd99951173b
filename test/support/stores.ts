import { mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { createToolbox, defineTool } from 'toolcrib';
import { memoryStore, postgresStore, sqliteStore } from 'toolcrib/store';
import { describe, onTestFinished, test, vi } from 'vitest';

/** The store's own copy of SQLite. Two copies in one process would not see each other's locks. */
export const { DatabaseSync } = createRequire(import.meta.url)('../../dist/sqlite/dist/index.cjs');

export const POSTGRES = process.env.TOOLCRIB_TEST_POSTGRES;

/** Each makes an empty database for one test. `open` connects to it as one more process would; `sql` goes behind its back. */
export const DATABASES = {
  async memory() {
    const store = memoryStore();
    return { open: () => store };
  },

  async sqlite() {
    const folder = mkdtempSync(join(tmpdir(), 'toolcrib-'));
    const path = join(folder, 'new', 'crib.db');
    onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
    const sql = async (text) => {
      const database = new DatabaseSync(path);
      try {
        return text.startsWith('SELECT') ? database.prepare(text).all() : database.exec(text);
      } finally {
        database.close();
      }
    };
    return { open: (options) => sqliteStore(path, options), sql, path };
  },

  async postgres() {
    const schema = `test_${crypto.randomUUID().replaceAll('-', '')}`;
    const pool = new pg.Pool({
      connectionString: POSTGRES,
      options: `-c search_path=${schema}`,
      application_name: schema,
    });
    await pool.query(`CREATE SCHEMA ${schema}`);
    onTestFinished(async () => {
      await pool.query(`DROP SCHEMA ${schema} CASCADE`);
      await pool.end();
    });
    return {
      open(options) {
        const store = postgresStore(followingTravel(pool), options);
        // Between two round trips, the store's own estimate of the time would run on.
        return { ...store, now: () => (vi.getMockedSystemTime() ? Date.now() : store.now()) };
      },
      pool,
      sql: async (text) => (await pool.query(text)).rows,
      schema,
    };
  },
};

/** The same pool, but while a test has moved the date, the database's clock shows that date too. */
function followingTravel(pool) {
  const dated = (text) =>
    vi.getMockedSystemTime() ? text.replaceAll('clock_timestamp()', `to_timestamp(${Date.now() / 1000})`) : text;
  return {
    options: pool.options,
    on: (...args) => pool.on(...args),
    removeListener: (...args) => pool.removeListener(...args),
    async connect() {
      const client = await pool.connect();
      return {
        query: (config) => client.query({ ...config, text: dated(config.text) }),
        on: (...args) => client.on(...args),
        removeListener: (...args) => client.removeListener(...args),
        release: client.release,
        processID: client.processID,
      };
    },
  };
}

/** Runs a suite on each store. Its tests call `setUp()` for a database, whose `toolbox(options)` or `store()` is one process on it. */
export function onStores(names, suite) {
  describe.each(names)('%s', (name) => {
    if (name === 'postgres' && !POSTGRES) {
      console.warn('PostgreSQL is skipped: set TOOLCRIB_TEST_POSTGRES to a URL, or use ".ci/postgres run npm test".');
      test.skip('needs TOOLCRIB_TEST_POSTGRES');
      return;
    }
    suite(async () => {
      const database = await DATABASES[name]();
      const toolbox = (options) => {
        const made = createToolbox({ store: database.open(), ...options });
        onTestFinished(() => made.close({ wait: 1 }));
        return made;
      };
      const store = (options) => {
        const made = database.open(options);
        onTestFinished(() => made.close());
        return made;
      };
      return { ...database, toolbox, store };
    }, name);
  });
}

export const onEveryStore = (suite) => onStores(['memory', 'sqlite', 'postgres'], suite);

/** A tool whose `runs` lists the arguments of each start. */
export function spyTool(name, effect, spec = {}) {
  const {
    run = () => 'done',
    inputSchema = { type: 'object', properties: { amount: { type: 'number' } } },
    ...rest
  } = spec;
  const runs = [];
  const keys = [];
  const tool = defineTool({
    name,
    description: `The tool ${name}.`,
    effect,
    inputSchema,
    ...rest,
    run(args, call) {
      runs.push(args);
      keys.push(call.key);
      return run(args, call);
    },
  });
  return Object.assign(tool, { runs, keys });
}

export const ALLOW_ALL = [{ name: 'all', tools: '*', action: 'allow' }];

/** A promise, with `resolve` on it. */
export function latch() {
  let resolve = null;
  const promise = new Promise((done) => {
    resolve = done;
  });
  return Object.assign(promise, { resolve });
}

/** Moves the date on, until the test ends. Timers stay real, for the database drivers. */
export function travel(milliseconds) {
  vi.setSystemTime(Date.now() + milliseconds);
  onTestFinished(() => vi.useRealTimers());
}

export function fakeTimers() {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
}

export const DAY = 86_400_000;

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

/** The record in short: `kind outcome` for each entry, oldest first. */
export async function story(toolbox, filter) {
  return (await collect(toolbox.audit.records(filter))).map(({ kind, outcome }) => `${kind} ${outcome}`);
}

/** A store that fails while `down` is set. With `loseAnswers`, its changes are made all the same. */
export function flaky(store) {
  const state = { down: false, loseAnswers: 0 };
  const guarded =
    (method) =>
    async (...args) => {
      if (state.down) throw new Error('The store is down.');
      const result = await store[method](...args);
      if (method === 'transact' && state.loseAnswers-- > 0) throw new Error('The connection broke.');
      return result;
    };
  return Object.assign(state, {
    ...store,
    get: guarded('get'),
    transact: guarded('transact'),
  });
}
