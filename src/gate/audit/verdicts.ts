// Tells `onVerdict` what the stages made of a call. The stages themselves know nothing of it.
import type { Call, Ending, Prepared } from '../call/call.ts';
import type { Committed } from '../call/commit.ts';
import { recordedFields, recordedText } from '../call/record.ts';
import { notify } from '../notify.ts';
import type { StepVerdict } from '../types.ts';

type Verdicts = Generator<StepVerdict>;

/** Gives nothing if no one listens, so that `send?.(verdicts)` does not even work them out. */
export function verdictSenderOf({ name, options: { onVerdict } }: Call) {
  if (!onVerdict) return undefined;
  return (verdicts: Verdicts) => {
    for (const verdict of verdicts) notify(onVerdict, JSON.parse(JSON.stringify({ tool: name, ...verdict })));
  };
}

export function* verdictsOnPrepared({ gate, tool, shownArgs, repairs, refusal }: Prepared): Verdicts {
  const found = tool !== undefined && refusal?.reply.status !== 'unknown_tool';
  yield { step: 'look_up', passed: found, stage: found ? tool.stage : undefined };
  if (refusal) return;
  yield { step: 'validate', passed: true, args: gate.masker.apply(shownArgs), repairs: gate.masker.apply(repairs) };
}

export function* verdictsOnCommitted(call: Prepared, committed: Committed): Verdicts {
  const { masker, registry } = call.gate;
  const ending = committed.type === 'started' ? undefined : committed.ending;
  // A tool that a rule hides must seem not to exist.
  if (call.refusal?.reply.status === 'unknown_tool') return;
  const fields = ending && recordedFields(call, ending);
  if (fields) yield { step: 'validate', passed: false, args: masker.apply(call.shownArgs), fields };
  const { ruling, approval, stoppedBy } = (committed.type === 'started' ? committed.basis : ending?.basis) ?? {};
  if (ruling) yield { step: 'rules', passed: ruling.action !== 'deny', action: ruling.action, rule: ruling.rule?.name };
  if (approval) {
    const { status, approvalId, decision } = approval;
    const passed = status === 'approved' || status === 'used';
    const editedArgs = masker.apply(approval.editedArgs);
    yield { step: 'approval', passed, status, approvalId, approver: decision?.by.id, editedArgs };
  }
  if (stoppedBy !== undefined) yield { step: 'limits', passed: false, limit: stoppedBy };
  if (!ending && registry.policyOf(call.name).limits.length > 0) yield { step: 'limits', passed: true };
}

export function* verdictsOnEnding(call: Call, ending: Ending): Verdicts {
  const { reply, replayed, durationMs } = ending;
  const passed = reply.status === 'ok';
  if (replayed || durationMs !== undefined) yield { step: 'run', passed, replayed, durationMs };
  yield { step: 'record', passed, status: reply.status, text: recordedText(call, ending) };
}
