import { type Driver, LOCK_TIMEOUT_MS, type Value, type Writes } from './driver.ts';
import {
  CLOCK,
  type Connection,
  ignore,
  numberParameters,
  type PostgresPool,
  quoteName,
  send,
  withConnection,
} from './postgres-connection.ts';
import { WRITE_LOCK } from './postgres-function.ts';
import { watchPostgres } from './postgres-listen.ts';
import { RecentRows, type SeenRow } from './postgres-recent.ts';
import { findSchema, inSchema } from './postgres-schema.ts';
import { refuseNewer, SCHEMA_VERSION } from './schema.ts';

type Answer = Record<'schema_version' | 'last_seq' | 'new_xmin' | 'clock', Value>;
type Decide = Parameters<Driver['commit']>[1];

const SERIALIZATION_FAILURE = '40001';
/** A migration may have to index millions of records. */
const EXCLUSIVE_TIMEOUT_MS = 3_600_000;

// A client that freezes in a transaction is thrown out by the server.
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL lock_timeout = ${2 * LOCK_TIMEOUT_MS};
  SET LOCAL idle_in_transaction_session_timeout = ${LOCK_TIMEOUT_MS}`;

/**
 * A commit reads its rows with no lock, and then writes in one statement, which checks that they are the same. So nothing
 * is locked while a message travels. Only a commit that has lost a race locks its rows, which makes it wait its turn.
 */
export async function postgresDriver(pool: PostgresPool): Promise<Driver> {
  pool.on('error', ignore);
  const close = async () => void pool.removeListener('error', ignore);
  const {
    schema,
    version,
    clock: opening,
  } = await withConnection(pool, findSchema).catch(async (error) => {
    await close();
    throw error;
  });

  // The database's clock is read with each commit and each read of rows. In between, a monotonic timer moves it on.
  let offset = opening - performance.now();
  const now = () => Math.round(performance.now() + offset);
  let lastReading = opening;
  function setClock(reading: Value | undefined): void {
    lastReading = Number(reading);
    offset = lastReading - performance.now();
  }
  const recent = new RecentRows();

  const run = <Row>(connection: Connection, text: string, values?: readonly Value[]) =>
    send<Row>(connection, inSchema(schema, numberParameters(text)), values);

  async function read(connection: Connection, ids: readonly string[], locking = '') {
    const found = await run<(SeenRow | { id: null }) & { clock: Value }>(
      connection,
      `SELECT ${CLOCK} AS clock, found.* FROM (VALUES (1)) AS always LEFT JOIN (
         SELECT id, list, expires_at, value, xmin::TEXT FROM toolcrib_state WHERE id = ANY (?::TEXT[])
         ORDER BY id COLLATE "C" ${locking}) AS found ON true`,
      [`{${ids.map((id) => `"${id.replace(/["\\]/g, '\\$&')}"`).join(',')}}`],
    );
    const rows = found.filter((row) => row.id !== null) as SeenRow[];
    setClock(found.at(-1)?.clock);
    recent.remember(ids, rows);
    return rows;
  }

  /** `time` is given if the rows were not locked, so that a decision which has gone stale is made again. */
  function batchOf(ids: readonly string[], rows: readonly SeenRow[], writes: Writes, time?: number): string {
    const seen = Object.fromEntries([...ids.map((id) => [id, null]), ...rows.map(({ id, xmin }) => [id, xmin])]);
    return JSON.stringify({ ...writes, version: SCHEMA_VERSION, seen, now: time });
  }

  const calling = (home: string, batch: string) =>
    `SELECT *, ${CLOCK} AS clock FROM toolcrib_commit(${home}, ${batch})`;
  const write = (connection: Connection, batch: string) =>
    run<Answer>(connection, calling('?', `?::JSONB || jsonb_build_object('clock', ${CLOCK})`), [schema, batch]);

  /** Gives the last `seq`, or nothing if the writes were decided on something that no longer holds. */
  function outcomeOf([answer]: Answer[], { rows, deleted }: Writes): number | undefined {
    if (!answer) return undefined;
    setClock(answer.clock);
    refuseNewer(Number(answer.schema_version));
    if (answer.last_seq === null) return undefined;
    recent.remember(
      deleted,
      rows.map((row) => ({ ...row, xmin: String(answer.new_xmin) })),
    );
    return Number(answer.last_seq);
  }

  async function commitWithoutLocks(connection: Connection, ids: readonly string[], decide: Decide) {
    const rows = recent.recall(ids) ?? (await read(connection, ids));
    const time = ids.length > 0 ? lastReading : now();
    const writes = decide(rows, time);
    const answers = await write(connection, batchOf(ids, rows, writes, time)).catch((error) => {
      // Where transactions are serializable by default, this is how a lost race shows.
      if (error?.code !== SERIALIZATION_FAILURE) throw error;
      return [];
    });
    return outcomeOf(answers, writes);
  }

  async function commitWithLocks(connection: Connection, ids: readonly string[], decide: Decide) {
    await send(connection, BEGIN);
    const rows = await read(connection, ids, 'FOR UPDATE');
    const writes = decide(rows, lastReading);
    // COMMIT must travel with the write, or the chain would be held for a round trip. Such a pair takes no parameters.
    const staging = "SELECT set_config('toolcrib.home', $1, true), set_config('toolcrib.batch', $2, true) = ''";
    await send(connection, staging, [schema, batchOf(ids, rows, writes)]);
    const call = calling("current_setting('toolcrib.home')", "current_setting('toolcrib.batch')::JSONB");
    return outcomeOf(await run<Answer>(connection, `${call}; COMMIT`), writes);
  }

  return {
    name: 'postgres',
    now,
    query: (text, values) => withConnection(pool, (connection) => run(connection, text, values)),
    read: (ids) => withConnection(pool, (connection) => read(connection, ids)),
    commit: (ids, decide) =>
      withConnection(pool, async (connection) => {
        const deadline = performance.now() + 2 * LOCK_TIMEOUT_MS;
        let lastSeq = await commitWithoutLocks(connection, ids, decide);
        // A row that does not exist can't be locked, so even this can lose a race, to the commit that makes the row.
        while (lastSeq === undefined) {
          if (performance.now() > deadline) throw new Error('Other processes kept changing the rows of this commit.');
          lastSeq = await commitWithLocks(connection, ids, decide);
        }
        return lastSeq;
      }),
    exclusive: (work) =>
      withConnection(pool, async (connection) => {
        await send(
          connection,
          `${BEGIN}; SET LOCAL search_path = ${quoteName(schema)}; SET LOCAL statement_timeout = 0;
           SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
           SELECT pg_advisory_xact_lock(${WRITE_LOCK})`,
        );
        const result = await work({
          query: (text, values) => send(connection, numberParameters(text), values, EXCLUSIVE_TIMEOUT_MS),
          write: async (writes) => void (await write(connection, batchOf([], [], writes))),
        });
        await send(connection, 'COMMIT');
        return result;
      }),
    version: async () => version,
    watch: (wake) => watchPostgres(pool, schema, wake),
    // Old versions of rows stay in the server's files until it vacuums, and in its log and backups.
    compact: async () => false,
    close,
  };
}
