import type { ModelMessage, Tool, ToolResultPart } from 'ai';
import type { Reply } from '../api/turn.ts';
import type { Api, Entry } from '../dialect/entry.ts';
import type { Gate } from '../gate/gate.ts';
import { notify } from '../gate/notify.ts';
import type { Outcome } from '../gate/outcome.ts';
import type { Json } from '../schema/json.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { CallerOption, ContextOption } from '../tool/tool.ts';
import { compileOnce } from '../toolbox/compile-cache.ts';
import type { ForOptions } from '../toolbox/for-api.ts';
import { needsKeys, replyOf } from '../toolbox/turn-calls.ts';
import { gateOf, type Toolbox } from '../toolbox/types.ts';
import { declarationOf } from './declaration.ts';
import { pausedCalls, placeOf, turnOptions } from './history.ts';
import { approvalKeys, type ChatOptions, immediateKey } from './keys.ts';
import { type Resumed, resume } from './resume.ts';

export interface GatedOptions extends Omit<ForOptions, 'caller'>, CallerOption, ContextOption {
  /** New for each conversation, and the same on each of its requests: the `id` of a chat, or a random one. */
  conversationId: string;
  /** Hears each whole outcome, with the result and any error, which the SDK is not given. */
  onOutcome?(outcome: Outcome): void;
}

/** What the SDK stores and sends to the browser for a call: its status, and only what the model may read. */
export type GatedOutput = Reply & { status: Outcome['status'] };

/** A toolbox as the AI SDK sees it, for one caller in one conversation. */
export interface GatedTools {
  /** For `generateText`, `streamText` or an agent, and for `convertToModelMessages`. */
  tools: Record<string, Tool<unknown, GatedOutput>>;
  /** Call it on the history before each request. It finds the calls that wait for approval, or lets them go on. */
  resume(messages: readonly ModelMessage[]): Promise<Resumed>;
}

const OPTIONS = ['conversationId', 'caller', 'context', 'onOutcome', 'dialect', 'prefer', 'maxStrict'];

/** Offers a toolbox to the AI SDK, compiled for the API behind its model. Every call goes through the gate. */
export function gatedTools(toolbox: Toolbox, api: Api, options: GatedOptions): GatedTools {
  if (typeof options?.conversationId !== 'string' || options.conversationId === '') {
    throw new TypeError(
      "gatedTools needs a `conversationId`, to keep a write from running twice. Pass the chat's id, or crypto.randomUUID() for a new conversation.",
    );
  }
  refuseUnknownFields(options, OPTIONS, 'gatedTools');
  const { conversationId, caller, context, onOutcome, ...compiling } = options;
  const gate = gateOf(toolbox);
  const compiledList = compileOnce(toolbox.tools({ caller }), api, compiling);
  const chat = { conversationId, caller, context, compiledList };
  return {
    tools: Object.fromEntries(
      compiledList.entries.map((entry) => [entry.wireName, gatedTool(gate, chat, entry, onOutcome)]),
    ),
    resume: (messages) => resume(toolbox, chat, messages),
  };
}

type Delivery = { toolCallId: string; messages: ModelMessage[]; abortSignal?: AbortSignal };

function gatedTool(
  gate: Gate,
  chat: ChatOptions,
  entry: Entry,
  onOutcome: GatedOptions['onOutcome'],
): Tool<unknown, GatedOutput> {
  const callOf = (input: unknown, { toolCallId }: Delivery) => ({
    id: toolCallId,
    name: entry.wireName,
    arguments: input as Json,
  });
  const isKeyed = (input: unknown, delivery: Delivery) => needsKeys(gate, chat.compiledList, [callOf(input, delivery)]);
  const resumedAt = ({ toolCallId, messages }: Delivery) =>
    pausedCalls(messages).find(({ call }) => call.toolCallId === toolCallId)?.place;

  async function keyFor(delivery: Delivery): Promise<string> {
    const place = resumedAt(delivery);
    if (place) return (await approvalKeys(gate, chat, place)).last;
    return immediateKey(chat, delivery.toolCallId, delivery.messages);
  }

  return {
    // The schema has no `validate`, so wrong arguments reach the gate, and the record.
    ...declarationOf(entry),
    // Unlike the `toolApproval` option, this travels with the tool and can't be forgotten. It starts no handler:
    // in a stream it is asked before the turn has ended.
    async needsApproval(input, delivery) {
      if (!isKeyed(input, delivery)) return false;
      const waits = async (key: string) =>
        Boolean(
          await gate.askForApproval(callOf(input, delivery), { ...chat, key, ...turnOptions(delivery.messages) }),
        );
      const resumed = resumedAt(delivery);
      const { last, next } = await approvalKeys(gate, chat, resumed ?? placeOf(delivery.toolCallId, delivery.messages));
      // A repeated request joins the approval that still waits.
      return (await waits(last)) || (!resumed && next !== last && waits(next));
    },
    async execute(input, delivery) {
      const key = isKeyed(input, delivery) ? await keyFor(delivery) : undefined;
      const outcome = await gate.callInTurn(callOf(input, delivery), {
        ...chat,
        key,
        ...turnOptions(delivery.messages),
        signal: delivery.abortSignal,
      });
      if (onOutcome) notify(onOutcome, outcome);
      return { status: outcome.status, ...replyOf(outcome) };
    },
    toModelOutput: ({ output }) => modelOutputOf(output),
  };
}

function modelOutputOf({ text, isError, images }: GatedOutput): ToolResultPart['output'] {
  if (!images) return { type: isError ? 'error-text' : 'text', value: text };
  const files = images.map(({ mimeType, data }) => ({
    type: 'file' as const,
    mediaType: mimeType,
    data: { type: 'data' as const, data },
  }));
  return { type: 'content', value: [{ type: 'text', text }, ...files] };
}
