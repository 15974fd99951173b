import type { Api } from '../dialect/entry.ts';
import type { Gate } from '../gate/gate.ts';
import type { Outcome } from '../gate/outcome.ts';
import { checkTexts } from '../gate/provenance/written-values.ts';
import type { GateOptions, TrustedTexts } from '../gate/types.ts';
import { withHelp } from '../schema/help.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { CallerOption, ContextOption } from '../tool/tool.ts';
import { compileOnce } from '../toolbox/compile-cache.ts';
import type { Compiled } from '../toolbox/compile-tools.ts';
import type { ForOptions } from '../toolbox/for-api.ts';
import { notRun } from '../toolbox/turn-calls.ts';
import { gateOf, type Toolbox } from '../toolbox/types.ts';
import { asWritten } from './arguments.ts';
import type { FrameworkCall } from './history.ts';

/**
 * The options of every adapter.
 *
 * Arguments that are no exact JSON object stay in the framework's history as `{ "INVALID_JSON": text }`.
 */
export interface GatedOptions extends Omit<ForOptions, 'caller' | 'model'>, TrustedTexts, CallerOption, ContextOption {
  /**
   * Names the conversation, on each of its requests.
   *
   * It must be new for each conversation: the `id` of a chat, or a random one.
   */
  conversationId: string;
  /**
   * Receives each whole outcome.
   *
   * That has the result and any error. The framework gets only what the model may read.
   */
  onOutcome?(outcome: Outcome): void;
}

/** A toolbox as one caller uses it in one conversation. */
export interface Conversation {
  toolbox: Toolbox;
  gate: Gate;
  api: Api;
  /** What every call of the conversation is sent with. */
  options: GateOptions & { conversationId: string; compiledList: Compiled<Api> };
  onOutcome: GatedOptions['onOutcome'];
}

const OPTIONS = [
  'conversationId',
  'caller',
  'context',
  'onOutcome',
  'userMessages',
  'trustedText',
  'dialect',
  'prefer',
  'maxStrict',
];

/** `functionName` is the function that the user called, for errors. */
export function openConversation(toolbox: Toolbox, api: Api, given: GatedOptions, functionName: string): Conversation {
  return withHelp('frameworks', () => {
    if (typeof given?.conversationId !== 'string' || given.conversationId === '') {
      throw new TypeError(
        `${functionName} needs a \`conversationId\`, to keep a write from running twice. Pass the chat's id, or crypto.randomUUID() for a new conversation.`,
      );
    }
    refuseUnknownFields(given, OPTIONS, functionName);
    const { conversationId, caller, context, onOutcome, userMessages, trustedText, ...compiling } = given;
    checkTexts(given);
    const gate = gateOf(toolbox);
    const compiledList = compileOnce(toolbox.tools({ caller }), api, compiling);
    return {
      toolbox,
      gate,
      api,
      options: { conversationId, caller, context, compiledList, userMessages, trustedText },
      onOutcome,
    };
  });
}

/** Whether the toolbox offers this caller a tool under this name. A framework may have other tools beside them. */
export const offers = ({ options }: Conversation, name: string) => options.compiledList.find(name) !== undefined;

/** Whether a call that has no result is the gate's to answer. The caller may have lost its tool since it paused. */
export async function isGated(conversation: Conversation, call: FrameworkCall): Promise<boolean> {
  const { gate, options } = conversation;
  return offers(conversation, call.name) || (await gate.pausedCalls.find(options, asWritten(call)))?.isEqual === true;
}

export const WROTE_AGAIN = notRun('the user wrote again before it could start.');

/** For when the user writes again instead of deciding. */
export const cancelApprovals = ({ gate, options }: Conversation) => gate.pausedCalls.cancel(options, WROTE_AGAIN.text);
