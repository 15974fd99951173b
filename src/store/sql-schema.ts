import { GENESIS } from './chain.ts';
import type { Driver, Sql } from './sql-driver.ts';

/** Each item takes the schema one version on. Add to the end, and never change one that has been released. */
const MIGRATIONS: readonly (readonly string[])[] = [
  [
    `CREATE TABLE toolcrib_state (
      id TEXT PRIMARY KEY, list TEXT, expires_at BIGINT NOT NULL, value TEXT NOT NULL)`,
    'CREATE INDEX toolcrib_state_list ON toolcrib_state (list, id) WHERE list IS NOT NULL',
    'CREATE INDEX toolcrib_state_expiry ON toolcrib_state (expires_at)',
    // `body` is the record. The columns before it repeat parts of it, to be searched.
    `CREATE TABLE toolcrib_audit (
      seq $SEQUENCE PRIMARY KEY, time BIGINT NOT NULL, caller TEXT NOT NULL, tool TEXT NOT NULL, outcome TEXT NOT NULL,
      kind TEXT NOT NULL, conversation TEXT, prev TEXT NOT NULL, hash TEXT NOT NULL, body TEXT NOT NULL)`,
    ...['time', 'caller', 'tool', 'outcome'].map(
      (column) => `CREATE INDEX toolcrib_audit_${column} ON toolcrib_audit (${column}, seq)`,
    ),
    "CREATE INDEX toolcrib_audit_kind ON toolcrib_audit (kind, seq) WHERE kind <> 'call'",
    'CREATE INDEX toolcrib_audit_conversation ON toolcrib_audit (conversation, seq) WHERE conversation IS NOT NULL',
    `CREATE TABLE toolcrib_tally (
      period BIGINT NOT NULL, start BIGINT NOT NULL, tool TEXT NOT NULL, outcome TEXT NOT NULL, field TEXT NOT NULL,
      calls BIGINT NOT NULL, PRIMARY KEY (period, start, tool, outcome, field))`,
  ],
];

/** The one row that holds the schema's version and the end of the chain. PostgreSQL's driver gives BIGINT as text. */
interface HeadRow {
  version: number;
  seq: number | string;
  hash: string;
}

const SELECT_HEAD = 'SELECT version, seq, hash FROM toolcrib_head';

/** Reads the end of the chain. It checks the version each time, since a newer release may share the database. */
export async function readHead(sql: Pick<Sql, 'query'>): Promise<{ seq: number; hash: string }> {
  const [head] = await sql.query<HeadRow>(SELECT_HEAD);
  if (!head) throw new Error('The table toolcrib_head has lost its row. Restore the database from a backup.');
  refuseNewer(head.version);
  return { seq: Number(head.seq), hash: head.hash };
}

/** Brings the schema up to date. A database that is up to date is only read, so an auditor needs no right to write. */
export async function migrate(driver: Driver): Promise<void> {
  const [found] = await driver.query<HeadRow>(SELECT_HEAD).catch(() => []);
  if (found && found.version >= MIGRATIONS.length) return refuseNewer(found.version);

  await driver.exclusive(async (sql) => {
    await sql.query(
      'CREATE TABLE IF NOT EXISTS toolcrib_head (version INTEGER NOT NULL, seq BIGINT NOT NULL, hash TEXT NOT NULL)',
    );
    const [head] = await sql.query<HeadRow>(SELECT_HEAD);
    if (head) refuseNewer(head.version);
    else await sql.query('INSERT INTO toolcrib_head VALUES (0, ?, ?)', [GENESIS.seq, GENESIS.hash]);
    for (const statement of MIGRATIONS.slice(head?.version).flat()) {
      await sql.query(statement.replace('$SEQUENCE', driver.sequenceType));
    }
    await sql.query('UPDATE toolcrib_head SET version = ?', [MIGRATIONS.length]);
  });
}

function refuseNewer(version: number): void {
  if (version <= MIGRATIONS.length) return;
  throw new Error(
    `The store has schema version ${version}, and this toolcrib knows only up to ${MIGRATIONS.length}. Upgrade toolcrib.`,
  );
}
