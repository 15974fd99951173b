// What `answer` and the loop share: how the calls of one model turn go through the gate.
import { readImage } from '../api/image.ts';
import type { Call, Reply, Stop } from '../api/turn.ts';
import { wellFormed } from '../api/well-formed.ts';
import { summaryField } from '../gate/approvals/summary.ts';
import type { Withdrawal } from '../gate/call/operations.ts';
import type { Gate } from '../gate/gate.ts';
import { isPaused, type Outcome, type Pending } from '../gate/outcome.ts';
import { mediaOf } from '../gate/results/blocks.ts';
import { type ContentBlock, isToolError } from '../gate/results/content.ts';
import type { CompiledList } from '../tool/compiled-list.ts';

export const notRun = (why: string): Withdrawal => ({ status: 'not_run', text: `This call was not run: ${why}` });

/** What the calls of a turn that didn't end well are told. */
export function withdrawalFor(stop: Stop): Withdrawal | undefined {
  if (stop === 'complete') return undefined;
  if (stop === 'refused') return notRun('your reply was stopped by a refusal.');
  if (stop !== 'cut_off') return notRun('your reply did not end properly. Make the call again if you need it.');
  return notRun('your output was cut off before the reply was whole. Make the call again, with less in one reply.');
}

/** Whether the store was down. It may know that an earlier delivery of the call ran, so the model is told nothing yet. */
export const couldNotBeChecked = ({ status, error }: Outcome): boolean =>
  status === 'not_run' && Boolean(error) && !isToolError(error);

const NO_IMAGE = '[An image was left out, since it is no PNG, JPEG, GIF or WebP.]';

/** What the model is told of an outcome, in a form that no API refuses. */
export function replyOf({ status, text, content }: Outcome): Reply {
  const given = content.filter(isImage).map((block) => readImage(mediaOf(block) ?? ''));
  const images = given.filter((image) => image !== undefined);
  const said = wellFormed(images.length < given.length ? `${text}\n${NO_IMAGE}` : text);
  return { text: said, isError: status !== 'ok', ...(images.length > 0 && { images }) };
}

/** An image may also come as an embedded file. */
function isImage(block: ContentBlock): boolean {
  if (block.type !== 'resource') return block.type === 'image';
  return 'blob' in block.resource && /^image\//i.test(block.resource.mimeType ?? '');
}

export function pendingOf(outcomes: readonly Outcome[]): Pending[] {
  return outcomes
    .filter((outcome) => outcome.status === 'pending')
    .map((outcome) => {
      const { approvalId, tool, args, rule, expiresAt } = outcome;
      return { approvalId, tool, args, rule, expiresAt, ...summaryField(outcome) };
    });
}

/** A tool that has gone is still what the model was told it is. */
const definitionOf = (gate: Gate, compiledList: CompiledList, call: Call) =>
  gate.toolOf(call, compiledList) ?? compiledList.find(call.name)?.definition;

export const isWrite = (gate: Gate, compiledList: CompiledList, call: Call): boolean =>
  definitionOf(gate, compiledList, call)?.effect === 'write';

/** A key costs a row in the store, so only a turn that may write or pause uses them. */
export function needsKeys(gate: Gate, compiledList: CompiledList, calls: readonly Call[]): boolean {
  return calls.some((call) => {
    const definition = definitionOf(gate, compiledList, call);
    return definition !== undefined && gate.mayPause(definition.name);
  });
}

/**
 * Sends the calls in the order asked: each write alone, and reads that are next to each other together. Those after one
 * that waits are sent as `held`: they can ask too, but must not overtake it.
 */
export async function sendInOrder<C extends Call>(
  gate: Gate,
  compiledList: CompiledList,
  calls: readonly C[],
  send: (call: C, held: boolean) => Promise<Outcome | undefined>,
): Promise<void> {
  let held = false;
  for (const group of groupsOf(gate, compiledList, calls)) {
    const sending: Promise<Outcome | undefined>[] = group.map((call) => send(call, held));
    // Even if one throws, none is left running behind our back.
    if (sending.length > 1) await Promise.allSettled(sending);
    for (const sent of sending) {
      const outcome = await sent;
      held ||= outcome !== undefined && isPaused(outcome);
    }
  }
}

function groupsOf<C extends Call>(gate: Gate, compiledList: CompiledList, calls: readonly C[]): (readonly C[])[] {
  if (calls.length === 1) return [calls];
  const groups: C[][] = [];
  let reads: C[] | undefined;
  for (const call of calls) {
    const writes = isWrite(gate, compiledList, call);
    if (reads && !writes) reads.push(call);
    else groups.push([call]);
    reads = writes ? undefined : groups.at(-1);
  }
  return groups;
}
