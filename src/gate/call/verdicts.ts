// Tells `onVerdict` what the stages made of a call. The stages themselves know nothing of it.
import { notify } from '../notify.ts';
import type { StepVerdict } from '../types.ts';
import type { Basis, Call, Ending } from './call.ts';
import type { Committed } from './commit.ts';
import type { Prepared } from './prepare.ts';
import { recordedFields, recordedText } from './record.ts';

/** `verdicts` is asked only if someone listens. */
export function tell<Stage>(
  call: Call,
  verdicts: (call: Call, stage: Stage) => Iterable<StepVerdict>,
  stage: Stage,
): void {
  const { onVerdict } = call.options;
  if (!onVerdict) return;
  for (const verdict of verdicts(call, stage))
    notify(onVerdict, JSON.parse(JSON.stringify({ tool: call.name, ...verdict })));
}

export function* verdictsOnPrepared(call: Call, { refusal }: Prepared): Generator<StepVerdict> {
  const found = call.tool !== undefined && refusal?.reply.status !== 'unknown_tool';
  yield { step: 'look_up', passed: found, stage: found ? call.tool.stage : undefined };
  if (!refusal)
    yield {
      step: 'validate',
      passed: true,
      args: call.masker.apply(call.shownArgs),
      repairs: call.masker.apply(call.repairs),
    };
  else if (found) yield* verdictsOnRefusal(call, refusal);
}

export function* verdictsOnCommitted(call: Call, committed: Committed): Generator<StepVerdict> {
  if (committed.type !== 'started') return yield* verdictsOnRefusal(call, committed.ending);
  yield* verdictsOnBasis(call, committed.basis);
  if (committed.isLimited) yield { step: 'limits', passed: true };
}

export function* verdictsOnEnding(call: Call, ending: Ending): Generator<StepVerdict> {
  const { reply, replayed, durationMs } = ending;
  const passed = reply.status === 'ok';
  if (replayed || durationMs !== undefined) yield { step: 'run', passed, replayed, durationMs };
  yield { step: 'record', passed, status: reply.status, text: recordedText(call, ending) };
}

function* verdictsOnRefusal(call: Call, ending: Ending): Generator<StepVerdict> {
  const fields = recordedFields(call, ending);
  if (fields) yield { step: 'validate', passed: false, args: call.masker.apply(call.shownArgs), fields };
  yield* verdictsOnBasis(call, ending.basis ?? {});
}

function* verdictsOnBasis({ masker }: Call, { ruling, approval, stoppedBy }: Basis): Generator<StepVerdict> {
  if (ruling) yield { step: 'rules', passed: ruling.action !== 'deny', action: ruling.action, rule: ruling.rule?.name };
  if (approval) {
    const { status, approvalId, decision, editedArgs } = approval;
    const passed = status === 'approved' || status === 'used';
    yield {
      step: 'approval',
      passed,
      status,
      approvalId,
      approver: decision?.by.id,
      editedArgs: masker.apply(editedArgs),
    };
  }
  if (stoppedBy !== undefined) yield { step: 'limits', passed: false, limit: stoppedBy };
}
