import { FORMAT_MARK } from '../chain.ts';

/** The keys of two advisory locks. A commit holds the first, which 0.1.0 took too. Whoever listens shares the second. */
export const WRITE_LOCK = "hashtext('toolcrib'), hashtext(current_schema())";
export const LISTEN_LOCK = "hashtext('toolcrib listeners'), hashtext(current_schema())";

/**
 * A whole commit, so that it takes one round trip and holds the chain only while the server works.
 *
 * `batch` is the `Writes`, with the `version` of the schema, the time `now` at which they were decided, the `clock`, and
 * in `seen` the `xmin` of each row that was read, or null if there was none. If any of that no longer holds, nothing is written,
 * and `last_seq` is null. This function is part of schema version 2: to change it, add a migration.
 */
export const COMMIT_FUNCTION = `
CREATE OR REPLACE FUNCTION toolcrib_commit(
  home TEXT, batch JSONB, OUT schema_version INTEGER, OUT last_seq BIGINT, OUT new_xmin TEXT
)
LANGUAGE plpgsql AS $$
DECLARE
  head RECORD;
  item RECORD;
  next_hash TEXT;
  empty BOOLEAN := batch->'rows' = '[]' AND batch->'deleted' = '[]' AND batch->'records' = '[]' AND batch->'rehearse' IS NULL;
BEGIN
  PERFORM set_config('search_path', quote_ident(home), true), set_config('lock_timeout', '20s', true);
  IF empty OR current_setting('synchronous_commit') = 'off' THEN
    PERFORM set_config('synchronous_commit', CASE WHEN empty THEN 'off' ELSE 'on' END, true);
  END IF;
  IF abs((batch->>'now')::BIGINT - (batch->>'clock')::BIGINT) > 1000 THEN RETURN; END IF;

  -- Rows are locked before the chain, and in order. So a commit that waits for a row holds up no other.
  FOR item IN SELECT key FROM jsonb_each_text(batch->'seen') WHERE value IS NOT NULL ORDER BY key COLLATE "C" LOOP
    PERFORM FROM toolcrib_state WHERE id = item.key FOR UPDATE;
  END LOOP;
  PERFORM pg_advisory_xact_lock(${WRITE_LOCK});
  LOCK TABLE toolcrib_state, toolcrib_audit, toolcrib_tally IN ROW EXCLUSIVE MODE;
  SELECT version, seq, hash INTO STRICT head FROM toolcrib_head FOR UPDATE;
  schema_version := head.version;
  IF head.version <> (batch->>'version')::INTEGER THEN RETURN; END IF;
  FOR item IN SELECT key, value AS seen FROM jsonb_each_text(batch->'seen') LOOP
    IF item.seen IS DISTINCT FROM (SELECT xmin::TEXT FROM toolcrib_state WHERE id = item.key) THEN RETURN; END IF;
  END LOOP;
  last_seq := head.seq;
  IF empty THEN RETURN; END IF;

  IF batch->'rehearse' IS NOT NULL THEN
    BEGIN
      INSERT INTO toolcrib_audit VALUES (head.seq + 1, 0, '', '', 'not_run', 'call', NULL, '', '', '{}');
      RAISE SQLSTATE 'TC001';
    EXCEPTION WHEN SQLSTATE 'TC001' THEN NULL;
    END;
  END IF;

  INSERT INTO toolcrib_state SELECT * FROM jsonb_populate_recordset(NULL::toolcrib_state, batch->'rows')
    ON CONFLICT (id) DO UPDATE SET list = excluded.list, expires_at = excluded.expires_at, value = excluded.value;
  FOR item IN SELECT jsonb_array_elements_text(batch->'deleted') AS key LOOP
    DELETE FROM toolcrib_state WHERE id = item.key;
  END LOOP;
  FOR item IN SELECT * FROM jsonb_to_recordset(batch->'records') AS records (
    time BIGINT, caller TEXT, tenant TEXT, tool TEXT, outcome TEXT, kind TEXT, conversation TEXT, body TEXT, digest TEXT
  ) LOOP
    last_seq := last_seq + 1;
    next_hash := encode(sha256(convert_to(concat_ws(chr(10), last_seq, head.hash, item.digest), 'UTF8')), 'hex');
    next_hash := left(next_hash, -${FORMAT_MARK.length}) || '${FORMAT_MARK}';
    INSERT INTO toolcrib_audit (seq, prev, hash, body, time, caller, tenant, tool, outcome, kind, conversation)
      VALUES (last_seq, head.hash, next_hash, item.body, item.time, item.caller, item.tenant, item.tool, item.outcome,
        item.kind, item.conversation);
    head.hash := next_hash;
  END LOOP;
  UPDATE toolcrib_head SET seq = last_seq, hash = head.hash RETURNING xmin::TEXT INTO new_xmin;
  IF batch->'tallies' <> '[]' THEN
    INSERT INTO toolcrib_tally AS old SELECT * FROM jsonb_populate_recordset(NULL::toolcrib_tally, batch->'tallies')
      ON CONFLICT (period, start, tenant, tool, outcome, field, bucket) DO UPDATE SET calls = old.calls + excluded.calls;
  END IF;

  -- A notification makes commits take turns across the whole server, so it is sent only while someone listens.
  IF last_seq > head.seq AND NOT pg_try_advisory_xact_lock(${LISTEN_LOCK}) THEN
    PERFORM pg_notify('toolcrib', home);
  END IF;
END
$$`;
