import { GENESIS } from '../chain.ts';
import type { Checkpoint } from '../record.ts';
import type { Driver, Query } from './driver.ts';
import { COMMIT_FUNCTION } from './postgres-function.ts';

type Migration = (database: Driver['name']) => string[];

/** Each item takes the schema one version on. Add to the end, and never change one that has been released. */
const MIGRATIONS: readonly Migration[] = [
  (database) => [
    `CREATE TABLE toolcrib_state (
      id TEXT PRIMARY KEY, list TEXT, expires_at BIGINT NOT NULL, value TEXT NOT NULL)`,
    'CREATE INDEX toolcrib_state_list ON toolcrib_state (list, id) WHERE list IS NOT NULL',
    'CREATE INDEX toolcrib_state_expiry ON toolcrib_state (expires_at)',
    // `body` is the record. The columns before it repeat parts of it, to be searched.
    `CREATE TABLE toolcrib_audit (
      seq ${database === 'sqlite' ? 'INTEGER' : 'BIGINT'} PRIMARY KEY, time BIGINT NOT NULL, caller TEXT NOT NULL,
      tool TEXT NOT NULL, outcome TEXT NOT NULL, kind TEXT NOT NULL, conversation TEXT, prev TEXT NOT NULL,
      hash TEXT NOT NULL, body TEXT NOT NULL)`,
    ...['time', 'caller', 'tool', 'outcome'].map(
      (column) => `CREATE INDEX toolcrib_audit_${column} ON toolcrib_audit (${column}, seq)`,
    ),
    "CREATE INDEX toolcrib_audit_kind ON toolcrib_audit (kind, seq) WHERE kind <> 'call'",
    'CREATE INDEX toolcrib_audit_conversation ON toolcrib_audit (conversation, seq) WHERE conversation IS NOT NULL',
    `CREATE TABLE toolcrib_tally (
      period BIGINT NOT NULL, start BIGINT NOT NULL, tool TEXT NOT NULL, outcome TEXT NOT NULL, field TEXT NOT NULL,
      calls BIGINT NOT NULL, PRIMARY KEY (period, start, tool, outcome, field))`,
  ],
  (database) => [
    'ALTER TABLE toolcrib_audit ADD COLUMN tenant TEXT',
    'ALTER TABLE toolcrib_audit ADD COLUMN erased_by BIGINT',
    'CREATE INDEX toolcrib_audit_tenant ON toolcrib_audit (tenant, seq) WHERE tenant IS NOT NULL',
    // The tallies get a longer key. PostgreSQL changes the table in place, which keeps the rights that were granted on it.
    ...(database === 'postgres'
      ? [
          `ALTER TABLE toolcrib_tally ADD COLUMN tenant TEXT NOT NULL DEFAULT '', ADD COLUMN bucket INTEGER NOT NULL DEFAULT 0,
            DROP CONSTRAINT toolcrib_tally_pkey, ADD PRIMARY KEY (period, start, tenant, tool, outcome, field, bucket)`,
          COMMIT_FUNCTION,
        ]
      : [
          'ALTER TABLE toolcrib_tally RENAME TO toolcrib_old_tally',
          `CREATE TABLE toolcrib_tally (
            period BIGINT NOT NULL, start BIGINT NOT NULL, tenant TEXT NOT NULL, tool TEXT NOT NULL, outcome TEXT NOT NULL,
            field TEXT NOT NULL, bucket INTEGER NOT NULL, calls BIGINT NOT NULL,
            PRIMARY KEY (period, start, tenant, tool, outcome, field, bucket)) WITHOUT ROWID`,
          "INSERT INTO toolcrib_tally SELECT period, start, '', tool, outcome, field, 0, calls FROM toolcrib_old_tally",
          'DROP TABLE toolcrib_old_tally',
        ]),
  ],
];

export const SCHEMA_VERSION = MIGRATIONS.length;

/** The one row that holds the schema's version and the end of the chain. PostgreSQL's driver gives BIGINT as text. */
export interface HeadRow {
  version: number;
  seq: number | string;
  hash: string;
}

export const SELECT_HEAD = 'SELECT version, seq, hash FROM toolcrib_head';

/** The end of the chain. The version is checked each time, since a newer release may share the database. */
export function headOf([head]: (HeadRow | undefined)[]): Checkpoint {
  if (!head) throw new Error('The table toolcrib_head has lost its row. Restore the database from a backup.');
  refuseNewer(head.version);
  return { seq: Number(head.seq), hash: head.hash };
}

export const readHead = async (query: Query) => headOf(await query<HeadRow>(SELECT_HEAD));

/**
 * Brings the schema up to date in one transaction, so a process that is killed midway leaves the database as it was.
 * A database that is up to date is only read, so an auditor needs no right to write.
 */
export async function migrate(driver: Driver): Promise<void> {
  const version = await driver.version();
  if (version >= SCHEMA_VERSION) return refuseNewer(version);
  // 0.1.0 left what it deleted in the free pages of the file, where no later erasure would reach it.
  if (version === 1) await driver.compact(true);

  await driver.exclusive(async ({ query }) => {
    await query(
      'CREATE TABLE IF NOT EXISTS toolcrib_head (version INTEGER NOT NULL, seq BIGINT NOT NULL, hash TEXT NOT NULL)',
    );
    const [head] = await query<HeadRow>(SELECT_HEAD);
    if (head) refuseNewer(head.version);
    else await query('INSERT INTO toolcrib_head VALUES (0, ?, ?)', [GENESIS.seq, GENESIS.hash]);
    for (const statement of MIGRATIONS.slice(head?.version).flatMap((migration) => migration(driver.name))) {
      await query(statement);
    }
    await query('UPDATE toolcrib_head SET version = ?', [SCHEMA_VERSION]);
  });
}

export function refuseNewer(version: number): void {
  if (version <= SCHEMA_VERSION) return;
  throw new Error(
    `The store has schema version ${version}, and this toolcrib knows only up to ${SCHEMA_VERSION}. Upgrade toolcrib.`,
  );
}
