import { formatPath, valueAt } from '../../schema/json.ts';
import type { ValidCall } from '../call/call.ts';
import type { CallCheck, Check, CheckedCall, Objection } from '../checks/check.ts';
import { readConversation } from '../history/conversation.ts';
import { injectedInto } from '../policy/injection.ts';
import type { Label } from '../policy/types.ts';
import { MASK } from '../secrets/fields.ts';
import { untracedRule } from './labels.ts';
import { tracerFor } from './sources.ts';
import { isTraced, originsOfEdit, type Target, targetsOf, whyAsk } from './targets.ts';
import type { Origin, Source } from './types.ts';

/** Tells the rules, the approver and the record where each target of a call came from, and asks if one is untraced. */
export const provenance: Check = (checked) => {
  const { label } = checked.policy;
  return label?.targets && checkTargets(checked, label);
};

async function checkTargets({ gate, call, approval }: CheckedCall, label: Label): Promise<CallCheck> {
  const { caller, conversationId, options } = call;
  const { turnId, seen } = options;
  const conversation = await readConversation(gate, { caller, conversationId, turnId, seen });
  const sourceOf = tracerFor(gate.registry, call, conversation);
  const injected = injectedInto(call.tool)?.fields;
  const own = targetsOf(label, call.args).map((target): Origin => {
    const { at, kind } = target;
    const source: Source = injected?.has(String(at[0])) ? { from: 'injection' } : sourceOf(target);
    const traced = isTraced(source, label);
    return { path: formatPath(at), value: shownValue(call, target), ...(kind && { kind }), traced, ...source };
  });
  // What an approver has changed is a person's choice, so only the model's own arguments can make the call ask.
  const reason = whyAsk(own);
  const objection: Objection | undefined = reason ? { action: 'ask', rule: untracedRule(label, reason) } : undefined;
  const edit = approval && !('masked' in approval && approval.masked) ? approval.editedArgs : undefined;
  const origins = edit ? originsOfEdit(label, edit, own) : own;
  // The rules get a copy, so that none can change the record.
  return { input: { origins: origins.map((each) => ({ ...each })) }, notes: { origins }, verdict: () => objection };
}

function shownValue({ args, shownArgs }: ValidCall, { at, value }: Target): string {
  const shown = valueAt(shownArgs, at);
  return shown === valueAt(args, at) || String(shown).includes(value) ? value : MASK;
}
