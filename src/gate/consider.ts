import { checkArguments } from '../dialect/arguments.ts';
import type { JsonObject } from '../schema/json.ts';
import { fingerprintOf } from '../tool/fingerprint.ts';
import { schemaOf } from '../tool/schemas.ts';
import { admit } from './admit.ts';
import { statusOf } from './claims.ts';
import { withSecrets } from './edits.ts';
import { execute } from './execute.ts';
import type { End, ValidCall } from './passage.ts';
import { judge, objection } from './rules.ts';
import { AGAIN, closedApproval, NOT_STARTED, noteApproval, repeatOf, type Standing, standingOf } from './standing.ts';
import { ABORTED, unlessAborted } from './time.ts';
import { toJson } from './to-json.ts';
import type { Approval } from './types.ts';
import { denied, invalid, parse } from './validate.ts';

const KEY_REUSED = 'This key was already used for a call with other arguments, so this call was not run.';

/** Takes a valid call through the rules, its approval and the limits, and runs it. */
export async function consider(call: ValidCall): Promise<End> {
  const { passage, tool } = call;
  const remembered = passage.named || passage.site.registry.mayPause(tool);
  // An approval that no longer covers the call. The call then asks anew, whatever the rules say.
  let lapsed: Approval | undefined;

  for (;;) {
    const standing = remembered ? await standingOf(call) : undefined;
    const claim = standing?.claim;
    if (claim && claim.digest !== standing.digest) return { status: 'invalid', fields: [], text: KEY_REUSED };
    let approval = claim?.approval?.approvalId === lapsed?.approvalId ? undefined : claim?.approval;
    if (approval && !claim?.run && approval.fingerprint !== fingerprintOf(tool)) {
      [lapsed, approval] = [approval, undefined];
    }

    const ruled = await unlessAborted(rule(call, standing, approval), claim ? undefined : passage.options.signal);
    if (ruled === ABORTED) return NOT_STARTED;
    if ('status' in ruled) return ruled;
    const earlier = claim && ((await repeatOf(passage, claim)) ?? (await closedApproval(passage, claim)));
    if (earlier === AGAIN) continue;
    if (earlier) return earlier;
    if (passage.options.withdraw) return passage.options.withdraw;
    if (passage.options.signal?.aborted) return NOT_STARTED;

    const { input, ruling } = ruled;
    if (approval?.decision && statusOf(approval, Date.now()) === 'approved') {
      const candidate = { by: approval.decision.by, ownCall: approval.ownCall };
      if (await objection(ruling.asks, input, candidate, passage.site.timeoutMs)) {
        lapsed = approval;
        continue;
      }
    }
    if (approval) noteApproval(passage, approval);
    const admitted = await admit(call, { standing, approval, asks: ruling.asks, lapsed });
    if (admitted !== AGAIN) return 'status' in admitted ? admitted : await execute(call, input.args, admitted);
  }
}

/** Asks the rules about the arguments that would run. */
async function rule(
  { passage, tool, args }: ValidCall,
  standing: Standing | undefined,
  approval: Approval | undefined,
) {
  const { site, caller, facts, options } = passage;
  // The user's code may change what it is given, and a call that is considered again needs its arguments as they came.
  let json = standing ? (toJson(args) as JsonObject) : args;
  if (approval?.editedArgs) {
    const checked = checkArguments(schemaOf(tool), withSecrets(approval.editedArgs, args));
    if (!checked.ok) return invalid(passage, checked.fields, checked.error, checked.recordedError);
    json = checked.args;
  }
  const parsed = tool.parse && (await parse(tool, json, site.timeoutMs));
  if (parsed && !parsed.ok) return invalid(passage, parsed.fields, parsed.text);

  const input = { tool, args: parsed ? parsed.value : json, caller, context: options.context };
  const ruling = await judge(site.registry.policyOf(tool.name).rules, input, site.timeoutMs);
  if (ruling.action === 'deny') return denied(passage, ruling.rule, ruling.threw);
  facts.rule = ruling.rule?.name;
  passage.say({ step: 'rules', passed: true, action: ruling.action, rule: facts.rule });
  return { input, ruling };
}
