import type { ModelMessage, ToolApprovalResponse, ToolCallPart } from 'ai';
import type { Conversation } from '../frameworks/conversation.ts';
import type { FrameworkCall, HistoryEntry } from '../frameworks/history.ts';

/** An app's messages and the prompt that a model is sent both have this form. */
interface Message {
  role: string;
  content: string | readonly { type: string; text?: string; toolCallId?: string; toolName?: string; input?: unknown }[];
}

const callOf = (part: Pick<ToolCallPart, 'toolCallId' | 'toolName' | 'input'>): FrameworkCall => ({
  id: part.toolCallId,
  name: part.toolName,
  arguments: part.input,
});

export function historyOf(messages: readonly Message[]): HistoryEntry[] {
  const history: HistoryEntry[] = [];
  for (const { role, content } of messages) {
    for (const part of typeof content === 'string' ? [{ type: 'text', text: content }] : content) {
      if (part.type === 'tool-call') history.push({ type: 'call', call: callOf(part as ToolCallPart) });
      if (part.type === 'tool-result') history.push({ type: 'result', id: (part as ToolCallPart).toolCallId });
      if (part.type === 'text' && part.text && (role === 'user' || role === 'assistant'))
        history.push({ type: role, text: part.text });
    }
  }
  return history;
}

/** A call for which the SDK has asked for approval, and which has no result. */
export interface ApprovalRequest {
  call: FrameworkCall;
  /** The SDK's id for its request, which is not the id of the gate's approval. */
  requestId: string;
  /** What the client answered, if it has. */
  response?: ToolApprovalResponse;
}

type Part = Exclude<ModelMessage['content'], string>[number];

/** Where the last message is that holds no results. */
export const startOfLastTurn = (messages: readonly ModelMessage[]) =>
  messages.findLastIndex(({ role }) => role !== 'tool');

/** The requests of the turn with which the history ends, in the order of its calls. */
export function approvalRequests(messages: readonly ModelMessage[]): ApprovalRequest[] {
  const turn = messages.slice(startOfLastTurn(messages));
  const parts = turn.flatMap<Part>(({ content }) => (typeof content === 'string' ? [] : content));
  const requests = new Map(
    parts.flatMap((part) => (part.type === 'tool-approval-request' ? [[part.toolCallId, part]] : [])),
  );
  const responses = parts.filter((part) => part.type === 'tool-approval-response');
  const answered = new Set(parts.filter((part) => part.type === 'tool-result').map(({ toolCallId }) => toolCallId));

  return parts.flatMap((part) => {
    const request = part.type === 'tool-call' && requests.get(part.toolCallId);
    if (!request) return [];
    const response = responses.find(({ approvalId }) => approvalId === request.approvalId);
    // The SDK gives a call that the client refused its result at once, and the gate has yet to hear of that.
    if (answered.has(request.toolCallId) && response?.approved !== false) return [];
    return { call: callOf(part as ToolCallPart), requestId: request.approvalId, response };
  });
}

/** The key that release 0.1.0 stored for a paused call, if it did. It numbered those that shared an id. */
export async function keyOfFirstRelease(
  { gate, options }: Conversation,
  history: readonly HistoryEntry[],
  { id }: FrameworkCall,
): Promise<string | undefined> {
  const results = history.filter((entry) => entry.type === 'result' && entry.id === id);
  const keyAt = (number: number) => `${options.conversationId}:${JSON.stringify([id, results.length])}:${number}`;
  let known = 0;
  while (await gate.knows(keyAt(known), options.caller)) known++;
  return known > 0 ? keyAt(known - 1) : undefined;
}
