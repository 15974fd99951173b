import { CLOCK, type Connection, quoteName, send } from './postgres-connection.ts';
import { type HeadRow, SELECT_HEAD } from './schema.ts';

/** Makes our tables and our function those of one schema, whatever the `search_path` of a connection is or becomes. */
export const inSchema = (schema: string, text: string) =>
  text.replace(/\btoolcrib_\w+/g, (name) => `${quoteName(schema)}.${name}`);

/** Finds the pool's current schema, the version of our tables in it, and the database's time. */
export async function findSchema(connection: Connection) {
  const [found] = await send<{ schema: string | null; path: string; visible: string | null; clock: string }>(
    connection,
    `SELECT current_schema() AS schema, current_setting('search_path') AS path, ${CLOCK} AS clock,
       (SELECT nspname FROM pg_namespace JOIN pg_class ON relnamespace = pg_namespace.oid
        WHERE pg_class.oid = to_regclass('toolcrib_head')) AS visible`,
  );
  const { schema, path = '', visible } = found ?? {};
  const clock = Number(found?.clock);
  const [, quoted, bare] = /^\s*(?:"((?:[^"]|"")*)"|([^\s,]*))/.exec(path) ?? [];
  const wanted = quoted?.replaceAll('""', '"') ?? bare?.toLowerCase();
  // PostgreSQL passes over a schema that does not exist, and the next may be another application's.
  if (!schema || (wanted !== schema && wanted !== '$user')) {
    throw new Error(
      `The search_path is ${path}, and its first schema does not exist or is closed to this role. Create it, or take it off the path.`,
    );
  }
  const version = visible ? ((await send<HeadRow>(connection, inSchema(visible, SELECT_HEAD)))[0]?.version ?? 0) : 0;
  if (visible === schema) return { schema, version, clock };
  // 0.1.0 used whichever tables it found on the path. To begin afresh without a word would let their keys run again.
  if (version === 1) {
    throw new Error(
      `The schema ${schema} has no store, but ${visible}, later on the search_path, has one of toolcrib 0.1.0. ` +
        `Give this pool search_path=${visible} to go on with that store, or search_path=${schema} to start a new one.`,
    );
  }
  return { schema, version: 0, clock };
}
