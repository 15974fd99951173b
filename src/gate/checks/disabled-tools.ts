import { nearest } from '../../schema/nearest.ts';
import { rememberLast } from '../../schema/remember-last.ts';
import { clip } from '../../schema/rule-text.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { Row } from '../../store/store.ts';
import type { Caller } from '../../tool/tool.ts';
import { MAX_REASON } from '../call/call.ts';
import { checkIdentity, tenantOf } from '../caller.ts';
import type { GateState } from '../state.ts';
import { isoTime, NEVER } from '../time.ts';
import type { Check, Objection, Rows } from './check.ts';

/**
 * A tool that someone has switched off.
 *
 * Who did, and why, is on the record.
 */
export interface DisabledTool {
  tool: string;
  /** Set if it is off only for this tenant. */
  tenant?: string;
  /** ISO 8601. */
  since: string;
}

export interface Switching {
  /** Someone with a tenant switches the tool only for that tenant. */
  by: Caller;
  /** For the record. The model is not told it. */
  reason?: string;
}

const LIST = 'disabled';
const rowOf = rememberLast((tool: string) => `disabled:${tool}`);
const entriesIn = (row: Row | undefined): DisabledTool[] => (row ? JSON.parse(row.value) : []);

const DISABLED: Objection = {
  action: 'refuse',
  name: 'disabled',
  reply: {
    status: 'not_run',
    text: 'This tool is temporarily disabled, so this call was not run. Tell the user, and try again later.',
  },
};

export const disabledTools: Check = ({ call, policy, isRetry }) => {
  const row = rowOf(call.name);
  const isOff = (rows: Rows) =>
    entriesIn(rows.get(row)).some(({ tenant }) => tenant === undefined || tenant === tenantOf(call.caller));
  // The row is read only in the commit, which saves a trip to the store. If the tool is off, the call is decided again.
  // A call under a limit needs a verdict at once, or it might be told to wait for the limit.
  if (!isRetry && policy.limits.length === 0) return { rows: [row], isStale: isOff };
  return { rows: [row], verdict: (rows) => (isOff(rows) ? DISABLED : undefined) };
};

/** Switches a tool off or on again, in every process on the store. Calls that have started go on. */
export async function switchTool(
  gate: GateState,
  tool: string,
  outcome: 'disabled' | 'enabled',
  how: Switching,
): Promise<void> {
  checkIdentity(how?.by, 'by');
  refuseUnknownFields(how, ['by', 'reason'], 'The second argument');
  const row = rowOf(tool);
  const store = gate.store();
  // A tool that has gone can still be enabled, so that it leaves the list.
  if (outcome === 'disabled' || !(await store.get(row))) checkName(gate, tool);
  const tenant = tenantOf(how.by);
  const reason = how.reason ? clip(gate.masker.apply(String(how.reason)), MAX_REASON) : undefined;
  await store.transact([row], (transaction) => {
    const time = isoTime(transaction.now);
    const before = entriesIn(transaction.get(row));
    if (outcome === 'enabled' && tenant !== undefined && before.some((each) => each.tenant === undefined)) {
      throw new Error(`"${tool}" is disabled for every tenant, so only someone with no tenant can enable it.`);
    }
    const others = before.filter((each) => each.tenant !== tenant);
    const entries =
      outcome === 'disabled' ? [...others, { tool, tenant, since: time }] : tenant === undefined ? [] : others;
    transaction.set(
      row,
      entries.length > 0 ? { value: JSON.stringify(entries), expiresAt: NEVER, list: LIST } : undefined,
    );
    const { id } = how.by;
    transaction.record({ time, kind: 'decision', outcome, caller: id, tenant, approver: id, tool, key: '', reason });
  });
}

function checkName({ registry }: GateState, tool: string): void {
  const names = [...registry.all, ...registry.setAside].map(({ name }) => name);
  if (
    typeof tool === 'string' &&
    !tool.includes('*') &&
    (names.includes(tool) || registry.sources.some((source) => source.mayOffer(tool)))
  )
    return;
  const [near] = nearest(String(tool), names, 1);
  throw new TypeError(`There is no tool "${tool}". ${near ? `Did you mean "${near}"?` : 'Give the name of one tool.'}`);
}

export async function listDisabled(gate: GateState): Promise<DisabledTool[]> {
  const all: DisabledTool[] = [];
  for await (const row of gate.store().list(LIST)) all.push(...entriesIn(row));
  return all.sort((a, b) => Date.parse(a.since) - Date.parse(b.since));
}
