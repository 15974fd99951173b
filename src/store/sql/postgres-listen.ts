import { POLL_EVERY_MS } from './driver.ts';
import { type Connection, connect, type PostgresPool, quoteName, send } from './postgres-connection.ts';
import { LISTEN_LOCK } from './postgres-function.ts';

/** A connection can die without a word, so even a listener looks for itself now and then. */
const POLLS_SKIPPED_WHILE_LISTENING = 20;
const MIN_POOL_SIZE = 3;

/** A listener keeps a connection, so a pool has one at most. A pool that turned out to reach a pooler stays in here. */
const unavailable = new WeakSet<PostgresPool>();

/** Calls `wake` when records may have been written: at a notification if the pool can listen, or else on a timer. */
export function watchPostgres(pool: PostgresPool, schema: string, wake: () => void): () => void {
  let held: Connection | undefined;
  let listening = false;
  let stopped = false;
  let polls = 0;

  /** The connection is closed, not given back, which ends its LISTEN and its lock. */
  function letGo(connection: Connection | undefined): void {
    if (connection !== held) return;
    held?.release(true);
    if (held) unavailable.delete(pool);
    [held, listening] = [undefined, false];
  }

  async function listen(): Promise<void> {
    if (unavailable.has(pool) || (pool.options?.max ?? 0) < MIN_POOL_SIZE) return;
    unavailable.add(pool);
    const connection = await connect(pool).catch(() => void unavailable.delete(pool));
    if (!connection) return;
    held = connection;
    connection.on('error', () => letGo(connection));
    connection.on('notification', ({ payload }) => payload === schema && wake());
    try {
      if (stopped) return letGo(connection);
      // A pooler makes up the process id that it tells its client. Behind one, a session may not outlast a transaction.
      const [server] = await send<{ pid: number }>(connection, 'SELECT pg_backend_pid() AS pid');
      if (server?.pid !== (connection as { processID?: number }).processID) {
        letGo(connection);
        return void unavailable.add(pool);
      }
      await send(
        connection,
        `SET search_path = ${quoteName(schema)}; LISTEN toolcrib; SELECT pg_advisory_lock_shared(${LISTEN_LOCK})`,
      );
      listening = held === connection;
      wake();
    } catch {
      letGo(connection);
    }
  }

  listen();
  const timer = setInterval(() => {
    const due = ++polls % POLLS_SKIPPED_WHILE_LISTENING === 0;
    if (due || !listening) wake();
    if (due) listen();
  }, POLL_EVERY_MS);

  return () => {
    stopped = true;
    clearInterval(timer);
    letGo(held);
  };
}
