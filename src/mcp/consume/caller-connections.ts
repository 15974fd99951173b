import type { Caller } from '../../tool/tool.ts';
import { callerKey } from '../common.ts';
import type { Connection } from './connection.ts';

const MAX_CONNECTIONS = 256;
const IDLE_MS = 300_000;

interface Pooled {
  connection: Connection;
  opened: Promise<void>;
  expiry: NodeJS.Timeout;
}

type NewConnection = (caller: Caller, onLost: () => void) => Connection;

/** A connection for each caller who has a login of their own, because a server binds a session to its user. */
export class CallerConnections {
  /** Least recently used first. */
  readonly #byCaller = new Map<string, Pooled>();
  readonly #newConnection: NewConnection;

  constructor(newConnection: NewConnection) {
    this.#newConnection = newConnection;
  }

  async get(caller: Caller): Promise<Connection> {
    const key = callerKey(caller);
    const pooled = this.#byCaller.get(key) ?? this.#open(caller);
    this.#byCaller.delete(key);
    this.#byCaller.set(key, pooled);
    pooled.expiry.refresh();
    const [oldest] = this.#byCaller.values();
    if (oldest && this.#byCaller.size > MAX_CONNECTIONS) this.drop(oldest.connection);
    await pooled.opened;
    return pooled.connection;
  }

  #open(caller: Caller): Pooled {
    const drop = () => this.drop(connection);
    const connection = this.#newConnection(caller, drop);
    const opened = connection.open();
    opened.catch(drop);
    return { connection, opened, expiry: setTimeout(drop, IDLE_MS).unref() };
  }

  dropCaller(caller: Caller): void {
    const pooled = this.#byCaller.get(callerKey(caller));
    if (pooled) this.drop(pooled.connection);
  }

  drop(connection: Connection): void {
    for (const [key, pooled] of this.#byCaller) {
      if (pooled.connection !== connection) continue;
      this.#byCaller.delete(key);
      clearTimeout(pooled.expiry);
      // A call that waits for it to open gets to start first.
      const close = () => setImmediate(() => connection.closeWhenIdle());
      pooled.opened.then(close, close);
    }
  }
}
