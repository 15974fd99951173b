import { AIMessage, type BaseMessage, RemoveMessage, ToolMessage } from '@langchain/core/messages';
import { type AgentMiddleware, createMiddleware, tool } from 'langchain';
import { wireTools } from '../api/wire-tools.ts';
import type { Api, Entry } from '../dialect/entry.ts';
import {
  type Conversation,
  cancelApprovals,
  type GatedOptions,
  isGated,
  offers,
  openConversation,
  WROTE_AGAIN,
} from '../frameworks/conversation.ts';
import { withImagesAfterResults } from '../frameworks/images.ts';
import { Turn } from '../frameworks/turn.ts';
import type { Pending } from '../gate/outcome.ts';
import { cached } from '../toolbox/compile-cache.ts';
import { pendingOf } from '../toolbox/turn-calls.ts';
import type { Toolbox } from '../toolbox/types.ts';
import {
  addSecret,
  callOf,
  historyOf,
  IMAGES,
  keepCallsAsWritten,
  resultMessage,
  secretIn,
  stopIn,
} from './messages.ts';

/** The value of the interrupt with which a call waits. */
export interface GateInterrupt {
  toolCallId: string;
  /** Its approval, if that is what it waits for. */
  pending: Pending[];
}

const declaredTools = new WeakMap<readonly Entry[], ReturnType<typeof declaredTool>[]>();

/**
 * Offers a toolbox to `createAgent`. List it first among the middleware.
 *
 * The tools are compiled for `api`, the API behind its model.
 *
 * A result is a `ToolMessage` whose `artifact` is `{ status }`. Only the OpenAI and Anthropic integrations get `strict`
 * for each tool.
 */
export function gateMiddleware(toolbox: Toolbox, api: Api, options: GatedOptions): AgentMiddleware {
  const conversation = openConversation(toolbox, api, options, 'gateMiddleware');
  const { entries } = conversation.options.compiledList;
  // A message that comes from a checkpoint is a new object, so each resume has a turn of its own.
  const turns = new WeakMap<BaseMessage, Turn>();
  const justWritten = new WeakSet<BaseMessage>();

  return createMiddleware({
    name: 'toolcrib',
    tools: cached(declaredTools, entries, () => entries.map((entry) => declaredTool(api, entry))),

    // It runs for a new input, and not for a resume.
    async beforeAgent({ messages }) {
      const closed = await closeTurns(conversation, messages);
      await cancelApprovals(conversation);
      if (closed.length === messages.length) return undefined;
      return { messages: [new RemoveMessage({ id: '__remove_all__' }), ...closed] };
    },

    async wrapModelCall(request, handler) {
      const messages = api === 'openai-chat' ? withImagesAfterResults(request.messages, IMAGES) : request.messages;
      const response = await handler({ ...request, messages });
      if (!AIMessage.isInstance(response)) return response;
      keepCallsAsWritten(
        response,
        (name) => offers(conversation, name) || !request.tools.some((each) => each.name === name),
      );
      if (response.tool_calls?.length) addSecret(response);
      justWritten.add(response);
      return response;
    },

    async wrapToolCall(request, handler) {
      const { toolCall, state, runtime } = request;
      const isOurs = offers(conversation, toolCall.name);
      if (!isOurs && request.tool) return handler(request);
      const place = state.messages.findLastIndex(AIMessage.isInstance);
      const message = state.messages[place] as AIMessage;
      const isResumed = !justWritten.has(message);
      const turn = cached(turns, message, () => turnAt(conversation, state.messages, place, isResumed, runtime.signal));

      // The middleware after ours wraps this tool like any other, and may change the call or answer it.
      const gated = (held: boolean) =>
        tool(
          async (args) => {
            const call = callOf({ ...toolCall, args: args as Record<string, unknown> });
            const { outcome, waits } = await turn.send(call, held);
            // A write that was aborted goes on. With no result stored, a resume tells the model how it ended.
            runtime.signal?.throwIfAborted();
            if (waits) pause(runtime, { toolCallId: call.id, pending: pendingOf([outcome]) });
            return resultMessage(api, call, outcome);
          },
          // The gate validates, and puts a refusal on the record.
          { name: toolCall.name, schema: {} },
        );
      if (!isOurs) return handler({ ...request, tool: gated(false) });
      return turn.inOrder(callOf(toolCall), async (held) => handler({ ...request, tool: gated(held) }));
    },
  });
}

/** The tool as the model is shown it. */
function declaredTool(api: Api, entry: Entry) {
  const { wireName: name, description, schema, strict } = entry;
  // Only so can each tool have its own `strict`. For Responses, LangChain takes Chat's form with the flag beside it.
  const [chat] = wireTools('openai-chat', [entry]);
  const definitions: Partial<Record<Api, unknown>> = {
    'openai-chat': chat,
    'openai-responses': { ...chat, strict },
    anthropic: wireTools('anthropic', [entry])[0],
  };
  const refuse = () => {
    throw new TypeError(`"${name}" runs only through gateMiddleware. Pass that to createAgent as \`middleware\`.`);
  };
  const extras = definitions[api] ? { providerToolDefinition: definitions[api] } : undefined;
  return tool(refuse, { name, description, schema: schema as Record<string, unknown>, extras });
}

function turnAt(
  conversation: Conversation,
  messages: readonly BaseMessage[],
  place: number,
  isResumed: boolean,
  signal?: AbortSignal,
): Turn {
  const message = messages[place] as AIMessage;
  const calls = (message.tool_calls ?? []).map(callOf).filter(({ name }) => offers(conversation, name));
  const history = historyOf(messages.slice(0, place));
  return new Turn(conversation, {
    history,
    calls,
    id: message.id,
    stop: stopIn(message),
    secretOf: () => secretIn(message),
    isResumed,
    signal,
  });
}

function pause({ interrupt }: { interrupt?(value: unknown): unknown }, value: GateInterrupt): never {
  // `interrupt` returns once for each earlier resume, and then throws. The decision is the gate's, not in those values.
  while (interrupt) interrupt(value);
  throw new TypeError('A call must wait, and only an agent from createAgent, with a `checkpointer`, can pause.');
}

/** Gives a result to each paused call that the user has written past, since no API takes a call without one. */
async function closeTurns(conversation: Conversation, messages: readonly BaseMessage[]): Promise<BaseMessage[]> {
  const closed: BaseMessage[] = [];
  for (const [place, message] of messages.entries()) {
    closed.push(message);
    if (!AIMessage.isInstance(message)) continue;
    const answered = new Set<string>();
    for (let i = place + 1; ToolMessage.isInstance(messages[i]); i++)
      answered.add((messages[i] as ToolMessage).tool_call_id);
    let turn: Turn | undefined;
    for (const call of (message.tool_calls ?? []).map(callOf)) {
      if (answered.has(call.id) || !(await isGated(conversation, call))) continue;
      turn ??= turnAt(conversation, messages, place, true);
      closed.push(resultMessage(conversation.api, call, (await turn.withdraw(call, WROTE_AGAIN)).outcome));
    }
  }
  return closed;
}
