import type { ModelMessage, ToolApprovalResponse, ToolCallPart } from 'ai';
import type { GateOptions } from '../gate/types.ts';
import { sha256 } from '../tool/sha256.ts';

type Part = Exclude<ModelMessage['content'], string>[number];

const partsOf = (messages: readonly ModelMessage[]): Part[] =>
  messages.flatMap<Part>(({ content }) => (typeof content === 'string' ? [] : content));

/** What is known of a call both when it is made and when it is resumed: its id, and how many results that id has. */
export function placeOf(toolCallId: string, messages: readonly ModelMessage[]): string {
  const earlier = partsOf(messages).filter((part) => part.type === 'tool-result' && part.toolCallId === toolCallId);
  return JSON.stringify([toolCallId, earlier.length]);
}

/** Tells histories apart by the lengths of their texts. The texts stay out of it, since they may hold secrets. */
export function outlineOf(messages: readonly ModelMessage[]): string {
  const sizeOf = (part: Part) => (part.type === 'text' ? part.text.length : part.type);
  const sizes = messages.map(({ content }) => (typeof content === 'string' ? content.length : content.map(sizeOf)));
  return sha256(sizes.join(';')).slice(0, 16);
}

/** Names a turn by the history that led to it. On a resume, the history ends with that turn and its approvals. */
function turnOf(messages: readonly ModelMessage[]): string {
  const isResumed = pausedCalls(messages).length > 0;
  return outlineOf(
    isResumed
      ? messages.slice(
          0,
          messages.findLastIndex(({ role }) => role !== 'tool'),
        )
      : messages,
  );
}

/** What the gate needs to know of the turn with which the history ends: its name, and the calls that the model had seen. */
export function turnOptions(messages: readonly ModelMessage[]): Pick<GateOptions, 'turnId' | 'seen'> {
  const seen = () => {
    const end = pausedCalls(messages).length > 0 ? messages.findLastIndex(({ role }) => role !== 'tool') : undefined;
    const parts = partsOf(messages.slice(0, end));
    const answered = new Set(parts.flatMap((part) => (part.type === 'tool-result' ? part.toolCallId : [])));
    return parts.flatMap((part) =>
      part.type === 'tool-call' && answered.has(part.toolCallId)
        ? { id: part.toolCallId, name: part.toolName, arguments: part.input }
        : [],
    );
  };
  return { turnId: turnOf(messages), seen };
}

/** A call for which the SDK has asked for approval, and which has no result. */
export interface PausedCall {
  call: ToolCallPart;
  /** The SDK's id for its request, which is not the id of the gate's approval. */
  requestId: string;
  place: string;
  /** What the client answered, if it has. */
  response?: ToolApprovalResponse;
}

/** The paused calls of the turn with which the history ends. */
export function pausedCalls(messages: readonly ModelMessage[]): PausedCall[] {
  const turn = messages.findLastIndex(({ role }) => role !== 'tool');
  const parts = partsOf(messages.slice(turn));
  const calls = parts.filter((part) => part.type === 'tool-call');
  const responses = parts.filter((part) => part.type === 'tool-approval-response');
  const answered = new Set(parts.filter((part) => part.type === 'tool-result').map(({ toolCallId }) => toolCallId));

  return parts
    .filter((part) => part.type === 'tool-approval-request')
    .flatMap(({ approvalId: requestId, toolCallId }) => {
      const call = calls.find((each) => each.toolCallId === toolCallId);
      const response = responses.find(({ approvalId }) => approvalId === requestId);
      // The SDK gives a call that the client refused its result at once, and the gate has yet to hear of that.
      if (!call || (answered.has(toolCallId) && response?.approved !== false)) return [];
      return { call, requestId, response, place: placeOf(toolCallId, messages.slice(0, turn)) };
    });
}

/** The history with more approval responses. The SDK reads only those of the last message. */
export function withResponses(messages: readonly ModelMessage[], responses: ToolApprovalResponse[]): ModelMessage[] {
  if (responses.length === 0) return [...messages];
  const last = messages.at(-1);
  return last?.role === 'tool'
    ? [...messages.slice(0, -1), { ...last, content: [...last.content, ...responses] }]
    : [...messages, { role: 'tool', content: responses }];
}
