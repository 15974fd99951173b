import { AIMessage, type BaseMessage, type ContentBlock, HumanMessage, ToolMessage } from '@langchain/core/messages';
import { claimId } from '../api/echo.ts';
import { asObjects, dataUrl } from '../api/fields.ts';
import type { Stop } from '../api/turn.ts';
import type { Api } from '../dialect/entry.ts';
import { substituteFor } from '../frameworks/arguments.ts';
import type { FrameworkCall, HistoryEntry } from '../frameworks/history.ts';
import { type ImageFormat, imagesLabel } from '../frameworks/images.ts';
import { stopOf } from '../frameworks/stop.ts';
import type { Outcome } from '../gate/outcome.ts';
import { isObject, type Json } from '../schema/json.ts';
import { replyOf } from '../toolbox/turn-calls.ts';

type Call = NonNullable<AIMessage['tool_calls']>[number];

export const callOf = ({ id = '', name, args }: Call): FrameworkCall => ({ id, name, arguments: args });

export function historyOf(messages: readonly BaseMessage[]): HistoryEntry[] {
  return messages.flatMap((message): HistoryEntry[] => {
    if (ToolMessage.isInstance(message)) return [{ type: 'result', id: message.tool_call_id }];
    // LangChain gives its summary of a long history the user's role, though a model wrote it from the results.
    if (HumanMessage.isInstance(message))
      return [{ type: message.additional_kwargs?.lc_source ? 'assistant' : 'user', text: message.text }];
    const calls = AIMessage.isInstance(message) ? message.tool_calls : undefined;
    return calls?.map((call) => ({ type: 'call', call: callOf(call) })) ?? [];
  });
}

/** Each of LangChain's integrations has its own name for the reason. */
export function stopIn({ response_metadata: metadata, additional_kwargs: more }: AIMessage): Stop {
  const given: Record<string, unknown> = { ...more, ...metadata };
  const names = ['finish_reason', 'finishReason', 'stop_reason', 'stopReason', 'done_reason', 'status'];
  return names.map((name) => stopOf(given[name])).find((stop) => stop !== 'complete') ?? 'complete';
}

/**
 * Changes a response in place, so that the gate gets our calls as the model wrote them. LangChain sets aside a call that
 * is no JSON and ends the run, and in a stream it completes one that breaks off.
 */
export function keepCallsAsWritten(message: AIMessage, isOurs: (name: string) => boolean): void {
  const invalid = message.invalid_tool_calls ?? [];
  const ourInvalid = invalid.filter(({ name }) => name !== undefined && isOurs(name));
  const written = writtenCalls(message);
  const calls = (message.tool_calls ?? []).map((call) => {
    const [only, another] = written.filter(({ id }) => id === call.id);
    const substitute = only && !another && isOurs(call.name) ? substituteFor(only.text) : undefined;
    return substitute ? { ...call, args: substitute } : call;
  });
  for (const { id, name = '', args = '' } of ourInvalid) {
    const place = written.findIndex((call) => call.id === id);
    const call: Call = { type: 'tool_call', id, name, args: substituteFor(args) ?? JSON.parse(args) };
    calls.splice(place < 0 ? calls.length : place, 0, call);
  }
  if (calls.length === 0) return;
  const ids = new Set<string>();
  const fields = {
    tool_calls: calls.map((call) => ({ ...call, id: claimId(ids, call.id) })),
    invalid_tool_calls: invalid.filter((call) => !ourInvalid.includes(call)),
    // A streamed message would make its calls anew from these when it is loaded.
    ...('tool_call_chunks' in message && { tool_call_chunks: [] }),
  };
  // The integration for Responses sends these items back, in place of the calls.
  for (const item of outputOf(message)) {
    const substitute = typeof item.arguments === 'string' && isOurs(String(item.name)) && substituteFor(item.arguments);
    if (item.type === 'function_call' && substitute) item.arguments = JSON.stringify(substitute);
  }
  Object.assign(message, fields);
  // A checkpoint saves these.
  Object.assign(message.lc_kwargs, fields);
}

/** A new message discards the results of a paused step, so the gate may have to keep them, under this secret. */
export function addSecret(message: AIMessage): void {
  message.response_metadata = { ...message.response_metadata, toolcrib: crypto.randomUUID() };
  message.lc_kwargs.response_metadata = message.response_metadata;
}

export const secretIn = ({ response_metadata: metadata }: AIMessage) => (metadata as { toolcrib?: string }).toolcrib;

const outputOf = (message: AIMessage) => asObjects((message.response_metadata as { output?: Json }).output);

/** The text of each call's arguments, where the integration has kept it. */
function writtenCalls(message: AIMessage): { id: unknown; text: string }[] {
  const { tool_call_chunks: chunks } = message as { tool_call_chunks?: Json };
  const lists = [
    asObjects(chunks),
    asObjects(message.additional_kwargs.tool_calls as unknown as Json),
    outputOf(message),
  ];
  return (lists.find((list) => list.length > 0) ?? []).flatMap((item) => {
    const text = item.args ?? (isObject(item.function) ? item.function.arguments : item.arguments);
    return typeof text === 'string' ? { id: item.call_id ?? item.id, text } : [];
  });
}

export function resultMessage(api: Api, { id, name }: FrameworkCall, outcome: Outcome): ToolMessage {
  const { text, isError, images } = replyOf(outcome);
  const urls = images?.map(dataUrl);
  // The integration for Responses passes on only that API's own blocks.
  const blocks =
    api === 'openai-responses'
      ? urls && [{ type: 'input_text', text }, ...urls.map((url) => ({ type: 'input_image', image_url: url }))]
      : urls && [{ type: 'text', text }, ...urls.map((url) => ({ type: 'image_url', image_url: { url } }))];
  return new ToolMessage({
    tool_call_id: id,
    name,
    content: blocks ?? text,
    status: isError ? 'error' : 'success',
    artifact: { status: outcome.status },
  });
}

export const IMAGES: ImageFormat<BaseMessage, ContentBlock> = {
  split(message) {
    if (!ToolMessage.isInstance(message)) return undefined;
    const { content, text, tool_call_id, name, status } = message;
    const images = typeof content === 'string' ? [] : content.filter(({ type }) => type === 'image_url');
    if (images.length === 0) return { rest: message, parts: [] };
    return {
      rest: new ToolMessage({ content: text, tool_call_id, name, status }),
      parts: [{ type: 'text', text: imagesLabel(tool_call_id) }, ...images],
    };
  },
  userMessage: (content) => new HumanMessage({ content }),
};
