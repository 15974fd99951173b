import { checkArguments } from '../../dialect/arguments.ts';
import type { JsonObject } from '../../schema/json.ts';
import { callSchemaOf } from '../../tool/schemas.ts';
import { withSecrets } from '../approvals/edits.ts';
import { askChecks } from '../checks/all-checks.ts';
import type { CallCheck, Objection } from '../checks/check.ts';
import { type Claims, loadClaims } from '../claims/of-call.ts';
import { wholeTool } from '../policy/injection.ts';
import type { RuleInput } from '../policy/types.ts';
import { NO_ORIGINS } from '../provenance/types.ts';
import { transformedSecrets } from '../secrets/arguments.ts';
import { isThenable } from '../time.ts';
import { parseArguments } from './arguments.ts';
import type { Basis, ValidCall } from './call.ts';
import type { Fault } from './endings.ts';

/** What a call is decided on: what the store knew a moment ago, and the arguments that would run. */
export interface CallState {
  readonly now: number;
  readonly basis: Basis;
  /** Missing for a read with no key that can't ask, of which the store keeps nothing. */
  readonly claims: Claims | undefined;
  readonly input: RuleInput | Fault;
  readonly checks: readonly CallCheck[];
  readonly objections: readonly Objection[];
}

/** Reads all that the decision needs. `previous` is what this call was last decided on, if the store has changed since. */
export async function load(call: ValidCall, previous?: CallState): Promise<CallState> {
  const { gate, tool, caller, options } = call;
  const mayHaveClaim =
    options.key !== undefined || gate.registry.mayPause(tool) || previous?.claims || previous?.objections.some(asks);
  const claims = mayHaveClaim ? await loadClaims(call, previous?.claims) : undefined;
  const { own, approval, edit } = claims ?? {};

  const parsing = edit ? parseEdit(call, edit) : parseArguments(tool, call.args, gate.timeoutMs);
  const parsed = isThenable(parsing) ? await parsing : parsing;
  if (!parsed.ok)
    return { now: gate.store().now(), basis: { key: own?.key }, claims, input: parsed, checks: [], objections: [] };
  const { args } = parsed;
  const transformed = tool.parse && call.hasSecrets && transformedSecrets(tool, edit ?? call.shownArgs, args);
  const secrets = transformed ? call.secrets.with(transformed) : undefined;

  const { context } = options;
  const given = { tool, args, caller, context, now: new Date(gate.store().now()), origins: NO_ORIGINS } as RuleInput;
  const policy = gate.registry.policyOf(tool.name);
  const [hasRun, isRetry] = [claims?.stored.claim?.run !== undefined, previous !== undefined];
  const checked = { gate, call, input: given, policy, claimId: own?.id, hasRun, isRetry, approval };
  const { now, input, checks, objections, notes } = await askChecks(checked);
  const state = { now, basis: { key: own?.key, secrets, notes }, claims, input, checks, objections };
  // A check can make any read ask, and an approval is kept in a claim.
  return !claims && objections.some(asks) ? load(call, state) : state;
}

const asks = ({ action }: Objection) => action === 'ask';

/** An approver's version of the arguments is validated here, where its secrets are back in it. */
function parseEdit({ gate, tool, args }: ValidCall, edit: JsonObject) {
  const checked = checkArguments(callSchemaOf(wholeTool(tool)), withSecrets(edit, args));
  return checked.ok ? parseArguments(tool, checked.args, gate.timeoutMs) : checked;
}
