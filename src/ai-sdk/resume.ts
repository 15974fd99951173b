import type { ModelMessage, ToolContent } from 'ai';
import { type Conversation, cancelApprovals, isGated, offers, WROTE_AGAIN } from '../frameworks/conversation.ts';
import { resumeTurn } from '../frameworks/resume.ts';
import { Turn } from '../frameworks/turn.ts';
import type { Pending } from '../gate/outcome.ts';
import { type ApprovalRequest, approvalRequests, historyOf, keyOfFirstRelease, startOfLastTurn } from './history.ts';
import { resultPart } from './output.ts';

export interface Resumed {
  /** `paused`: don't call the model yet. `continue`: call it with `messages`. */
  status: 'continue' | 'paused';
  messages: ModelMessage[];
  pending: Pending[];
}

async function ourRequests(conversation: Conversation, messages: readonly ModelMessage[]): Promise<ApprovalRequest[]> {
  const ours: ApprovalRequest[] = [];
  for (const request of approvalRequests(messages)) if (await isGated(conversation, request.call)) ours.push(request);
  return ours;
}

/** The paused turn with which the history ends, or else the turn that comes next. */
export function turnAfter(conversation: Conversation, messages: readonly ModelMessage[], signal?: AbortSignal): Turn {
  const requests = approvalRequests(messages);
  const calls = requests.map(({ call }) => call).filter(({ name }) => offers(conversation, name));
  const isResumed = requests.length > 0;
  const history = historyOf(isResumed ? messages.slice(0, startOfLastTurn(messages)) : messages);
  const earlierKey = keyOfFirstRelease.bind(null, conversation, history);
  // A chat keeps only what a stream tells it, so it loses the results of a resume that pauses again.
  const secretOf = ({ id }: { id: string }) => requests.find(({ call }) => call.id === id)?.requestId;
  return new Turn(conversation, { history, calls, isResumed, earlierKey, secretOf, signal });
}

/** Tells the gate what the client decided, and the SDK which of the calls no longer wait. */
export async function resume(
  conversation: Conversation,
  turns: Map<string, Turn>,
  messages: readonly ModelMessage[],
  signal: AbortSignal | undefined,
): Promise<Resumed> {
  if (messages.findLast(({ role }) => role !== 'system')?.role === 'user') {
    const closed = await closeTurns(conversation, messages);
    await cancelApprovals(conversation);
    return { status: 'continue', messages: closed, pending: [] };
  }
  const requests = await ourRequests(conversation, messages);
  const turn = turnAfter(conversation, messages, signal);
  const answers = requests.map(({ call, response }) => ({ call, approved: response?.approved }));
  const { isPaused, pending, sent } = await resumeTurn(conversation, turn, answers);

  const added: ToolContent = [];
  const replaced: ApprovalRequest[] = [];
  for (const request of requests) {
    const { call, requestId, response } = request;
    const { outcome, waits } = sent.get(call.id) ?? {};
    // The SDK would say that a declined call was denied, though it may have run before.
    if (response?.approved === false && outcome?.status === 'not_run') continue;
    if (outcome && !waits && (isPaused || response?.approved === false || !offers(conversation, call.name))) {
      replaced.push(request);
      added.push(resultPart(call, outcome));
    } else if (!isPaused) {
      turns.set(call.id, turn);
      // A request that the gate doesn't know came from the app's own `toolApproval`, and is not ours to answer.
      const { key } = await turn.keys.of(call);
      const isOurs = outcome ?? (await conversation.gate.knows(key, conversation.options.caller));
      // To the SDK this only means "call execute", which gives it the outcome.
      if (isOurs && !response) added.push({ type: 'tool-approval-response', approvalId: requestId, approved: true });
    }
  }
  const kept = replaced.length > 0 ? withoutAnswers(messages, replaced) : messages;
  return { status: isPaused ? 'paused' : 'continue', messages: withAnswers(kept, added), pending };
}

/** Gives a result to each paused call that the user has written past, since no API takes a call without one. */
async function closeTurns(conversation: Conversation, messages: readonly ModelMessage[]): Promise<ModelMessage[]> {
  let closed: ModelMessage[] = [];
  for (const message of messages) {
    const isPassed = message.role === 'user' && closed.at(-1)?.role !== 'user';
    const open = isPassed
      ? (await ourRequests(conversation, closed)).filter(({ response }) => response?.approved !== false)
      : [];
    if (open.length > 0) {
      const turn = turnAfter(conversation, closed);
      const results: ToolContent = [];
      for (const { call } of open) results.push(resultPart(call, (await turn.withdraw(call, WROTE_AGAIN)).outcome));
      closed = withAnswers(withoutAnswers(closed, open), results);
    }
    closed.push(message);
  }
  return closed;
}

/** The SDK reads only the approval responses of the last message. */
function withAnswers(messages: readonly ModelMessage[], answers: ToolContent): ModelMessage[] {
  if (answers.length === 0) return [...messages];
  const last = messages.at(-1);
  return last?.role === 'tool'
    ? [...messages.slice(0, -1), { ...last, content: [...last.content, ...answers] }]
    : [...messages, { role: 'tool', content: answers }];
}

/** The history without what the client answered to these requests of its last turn. */
function withoutAnswers(messages: readonly ModelMessage[], requests: readonly ApprovalRequest[]): ModelMessage[] {
  const start = startOfLastTurn(messages);
  const isAnswer = (part: ToolContent[number]) =>
    requests.some(({ call, requestId }) =>
      part.type === 'tool-result' ? part.toolCallId === call.id : part.approvalId === requestId,
    );
  return messages.map((message, i) =>
    i > start && message.role === 'tool'
      ? { ...message, content: message.content.filter((part) => !isAnswer(part)) }
      : message,
  );
}
