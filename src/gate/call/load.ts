import { equal } from '../../schema/json.ts';
import type { Awaitable, Row, Store } from '../../store/store.ts';
import { fingerprintOf } from '../../tool/fingerprint.ts';
import { withSecrets } from '../approvals/edits.ts';
import { tenantOf } from '../caller.ts';
import { checksOf } from '../checks/all-checks.ts';
import { type CallCheck, type Objection, objectionsOf, type Rows, rowsOfChecks } from '../checks/check.ts';
import { type Claim, claimIdOf, mayStart, type StoredApproval, statusOf } from '../claims/claim.ts';
import { digestOf } from '../claims/digest.ts';
import { equalCallsIn, equalCallsRow, equalWrites, scopeOf, waitingKeys } from '../claims/equal-calls.ts';
import { type FoundClaim, findClaim } from '../claims/storage.ts';
import type { RuleInput } from '../policy/types.ts';
import { NO_ORIGINS } from '../provenance/types.ts';
import { transformedSecrets } from '../secrets/arguments.ts';
import type { GateState } from '../state.ts';
import { isThenable } from '../time.ts';
import type { Basis, ValidCall } from './call.ts';
import type { Fault } from './endings.ts';
import { parseArguments, parseEdited } from './input.ts';

/** What a call is decided on: what the store knew a moment ago, and the arguments that would run. */
export interface CallState {
  readonly now: number;
  readonly basis: Basis;
  /** Missing for a read with no key that can't ask, of which the store keeps nothing. */
  readonly claims: Claims | undefined;
  readonly input: { ok: true; value: RuleInput } | ({ ok: false } & Fault);
  readonly checks: readonly CallCheck[];
  readonly objections: readonly Objection[];
}

export interface Claims {
  /** The claim that this call would store, but for its approval and its run. */
  readonly own: Claim;
  readonly stored: FoundClaim;
  /** Whether anyone else can know the key: it was given, or came with an approval that this call joined. */
  readonly keyIsKnown: boolean;
  /** The stored approval, if it is for this version of the tool and its approver was shown these arguments. */
  readonly approval: StoredApproval | undefined;
  /** For a call with no key, the keys of the approvals that it could not join. */
  readonly passedOver: readonly string[] | undefined;
  /** Whether the outcome of an equal write is unknown. */
  readonly inDoubt: boolean;
  /** The claims of equal writes that another process had under way when this call came, and still has. */
  readonly equalsElsewhere: readonly string[];
}

/** Reads all that the decision needs. `previous` is what this call was last decided on, if the store has changed since. */
export async function load(gate: GateState, call: ValidCall, previous?: CallState): Promise<CallState> {
  const { tool, caller, options } = call;
  const store = gate.store();
  const remembered = options.key !== undefined || gate.registry.mayPause(tool) || previous?.objections.some(asks);
  const claims = remembered || previous?.claims ? await loadClaims(gate, call, previous?.claims) : undefined;

  // An edit that has been masked can't be checked, and will not run again.
  const edit = claims?.approval?.masked ? undefined : claims?.approval?.editedArgs;
  const parsing = edit
    ? parseEdited(tool, withSecrets(edit, call.args), gate.timeoutMs)
    : parseArguments(tool, call.args, gate.timeoutMs);
  const parsed = isThenable(parsing) ? await parsing : parsing;
  const transformed = parsed.ok && tool.parse && call.hasSecrets;
  const secrets = transformed
    ? call.secrets.with(transformedSecrets(tool, edit ?? call.shownArgs, parsed.args))
    : undefined;
  const key = claims?.own.key;
  if (!parsed.ok)
    return { now: store.now(), basis: { key, secrets }, claims, input: parsed, checks: [], objections: [] };

  const { checks, input, notes } = await checksOf({
    gate,
    call,
    input: {
      tool,
      args: parsed.args,
      caller,
      context: options.context,
      now: new Date(store.now()),
      origins: NO_ORIGINS,
    } as RuleInput,
    policy: gate.registry.policyOf(tool.name),
    claimId: claims?.own.id,
    isRetry: previous !== undefined,
    approval: claims?.approval,
  });
  const read = readRows(store, checks);
  const rows = isThenable(read) ? await read : read;
  const objections = objectionsOf(checks, rows);
  const state: CallState = {
    now: rows.now,
    basis: { key, secrets, notes },
    claims,
    input: { ok: true, value: input },
    checks,
    objections,
  };
  // A check may ask about a read of which nothing was expected to be kept.
  return !claims && objections.some(asks) ? load(gate, call, state) : state;
}

const asks = ({ action }: Objection) => action === 'ask';

/** The rows on which the checks give their verdicts. */
function readRows(store: Store, checks: readonly CallCheck[]): Awaitable<Rows> {
  const ids = rowsOfChecks(checks.filter(({ verdict }) => verdict));
  const found = ids.map((id) => store.get(id));
  const asRows = (rows: (Row | undefined)[]): Rows => ({ now: store.now(), get: (id) => rows[ids.indexOf(id)] });
  return found.some(isThenable) ? Promise.all(found).then(asRows) : asRows(found as (Row | undefined)[]);
}

export async function loadClaims(gate: GateState, call: ValidCall, previous?: Claims): Promise<Claims> {
  const { tool, caller, options, args, conversationId } = call;
  const store = gate.store();
  const hashKey = call.hasSecrets ? await gate.hashKey() : undefined;
  const digest = digestOf(caller.id, tool.name, args, hashKey);
  const byConnection = options.conversationId === undefined && conversationId !== undefined ? true : undefined;
  const owner = { tenant: tenantOf(caller) ?? null, conversationId, byConnection } as const;

  const [row, given] = await Promise.all([
    store.get(equalCallsRow(digest)),
    options.key === undefined ? undefined : findClaim(store, caller, options.key),
  ]);
  const equals = equalCallsIn(row);
  const keys = given ? [] : waitingKeys(equals, owner, store.now());
  const joined = keys.length > 0 ? await join(gate, call, keys, scopeOf(owner)) : undefined;
  const stored = given ?? joined ?? { id: claimIdOf(caller.id, tenantOf(caller), call.key) };
  const { claim } = stored;
  const approval = claim && (!mayStart(claim) || covers(claim, call)) ? claim.approval : undefined;
  const edit = approval?.editedArgs;
  const { underWay, inDoubt } = equalWrites(equals, owner, store.now());

  return {
    own: {
      id: stored.id,
      digest,
      editedDigest: edit && digestOf(caller.id, tool.name, withSecrets(edit, args), hashKey),
      tool: tool.name,
      effect: tool.effect,
      caller: caller.id,
      key: claim?.key || call.key,
      // A claim stays with the tenant and the conversation that made it.
      tenant: claim ? claim.tenant : owner.tenant,
      conversationId: claim ? claim.conversationId : conversationId,
      byConnection: claim ? claim.byConnection : byConnection,
    },
    stored,
    keyIsKnown: Boolean(given ?? joined),
    approval,
    passedOver: given || joined ? undefined : keys,
    inDoubt,
    // This call can't be the retry of a write that started after it came.
    equalsElsewhere: underWay.filter((id) => !gate.running.has(id) && (previous?.equalsElsewhere.includes(id) ?? true)),
  };
}

function covers({ approval }: Claim, { tool, shownArgs }: ValidCall): boolean {
  return approval?.fingerprint === fingerprintOf(tool) && (approval.masked || equal(approval.args, shownArgs));
}

/** The approval that a call with no key takes up. One that was used a moment ago gives the outcome of its run. */
async function join(gate: GateState, call: ValidCall, keys: readonly string[], scope: string) {
  const store = gate.store();
  const found = await Promise.all(keys.map((key) => findClaim(store, call.caller, key)));
  const withStatus = (status: string) =>
    found.find(({ claim }) => {
      if (!claim?.approval || !covers(claim, call) || statusOf(claim.approval, store.now()) !== status) return false;
      return scopeOf({ ...claim, tenant: tenantOf(claim.approval.caller) }) === scope;
    });
  return withStatus('approved') ?? withStatus('pending') ?? withStatus('used') ?? withStatus('rejected');
}
