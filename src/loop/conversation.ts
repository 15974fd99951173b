import { formats } from '../api/formats.ts';
import { answerOrphans } from '../api/history.ts';
import type { Call, Container, Reply } from '../api/turn.ts';
import type { Api } from '../dialect/entry.ts';
import type { Withdrawal } from '../gate/call/operations.ts';
import { ANONYMOUS, tenantOf } from '../gate/caller.ts';
import type { ResumePoint } from '../gate/types.ts';
import { isObject, type Json, type JsonObject } from '../schema/json.ts';
import type { Caller } from '../tool/tool.ts';
import type { Pinned } from './tool-list.ts';

const VERSION = 1;

/**
 * A conversation as plain JSON. It holds secrets, so keep it on the server.
 *
 * It has all that is needed to go on, with results in full.
 */
export interface Conversation extends Partial<Pinned> {
  version: typeof VERSION;
  /** The `conversationId` of its audit records and approvals. */
  id: string;
  /** The tenant of the caller who began it, or `null`. Only a caller of that tenant can go on with it. */
  tenant?: string | null;
  api: Api;
  system?: string;
  /** The history in the API's own format. */
  messages: JsonObject[];
  /** Where Anthropic's server has run code for this conversation. */
  container?: Container;
  /** The last turn, while some of its calls have no result. */
  turn?: OpenTurn;
  /** Earlier turns whose calls got a stand-in result, since the user wrote while they waited. */
  kept?: OpenTurn[];
  /** Where it has been resumed since the user last wrote. */
  resumedFrom?: ResumePoint[];
  /** Set when the first `at` messages leave the model nothing to reply to. `answer` is its final answer as written. */
  ending?: { status: 'done' | 'cut_off' | 'refused'; at: number; text: string; answer?: Json };
}

export interface OpenTurn {
  /** Random. A call's key is this and its place in the turn. */
  id: string;
  /** Keys belong to one caller, so only this one can go on. */
  callerId: string;
  /** When its calls were first sent to the gate, in milliseconds since 1970. A turn of 0.1.0 lacks it. */
  sentAt?: number;
  /** Where in `messages` the results go. */
  at: number;
  calls: OpenCall[];
  /** Set if none of the calls may start, as when the turn was cut off. */
  withdraw?: Withdrawal;
  /** The messages after it do not cancel its calls. */
  keep?: true;
  /** The conversation's, when the model wrote this turn. */
  resumedFrom?: ResumePoint[];
}

export interface OpenCall extends Call {
  reply?: Reply;
  /** The call may have started since this was saved. */
  unsure?: true;
  /** In place of its own, if it repeats a kept call. */
  key?: string;
  /** A later call repeats this kept one, and the model gets the outcome there. */
  joined?: true;
  /** In a kept turn: where in `messages` the model was given the reply. */
  toldAt?: number;
}

export const keyOf = (turn: OpenTurn, call: OpenCall, place = turn.calls.indexOf(call)) =>
  call.key ?? `${turn.id}:${place}`;

/** Another run may go on from the same point, with a copy of the conversation. It will have another `branch`. */
export function addResumePoint(conversation: Conversation, point: string): void {
  const others = conversation.resumedFrom?.filter((each) => each.point !== point) ?? [];
  conversation.resumedFrom = [...others, { point, branch: crypto.randomUUID() }];
}

export const OUTCOME_UNKNOWN =
  'The outcome of this call is unknown: the program stopped before a result was saved, and the call may have taken effect. Check before you make it again.';

interface Start {
  model: { api: Api };
  conversation?: Conversation;
  conversationId?: string;
  system?: string;
  caller?: Caller;
}

/** A new conversation, or a copy of a saved one in which every call of a closed turn has a result. */
export function conversationFor(start: Start): Conversation {
  const { model, conversation: saved, conversationId, system, caller = ANONYMOUS } = start;
  const { api } = model;
  const tenant = tenantOf(caller) ?? null;
  const given = system === undefined ? { tenant } : { tenant, system };
  if (saved === undefined)
    return { version: VERSION, id: conversationId ?? crypto.randomUUID(), api, ...given, messages: [] };
  checkSaved(saved, api);
  // A visitor may sign in midway, but the keys of open calls belong to the caller who made them.
  const open = saved.turn ?? saved.kept?.[0];
  const isBound = typeof saved.tenant === 'string' || (saved.tenant === null && open);
  if (isBound && saved.tenant !== tenant) {
    throw new TypeError(
      'This conversation belongs to another tenant. Resume it as a caller of the tenant that began it.',
    );
  }
  if ((conversationId ?? saved.id) !== saved.id) {
    throw new TypeError(
      `This conversation has the id ${JSON.stringify(saved.id)}. Leave \`conversationId\` out, or give that one.`,
    );
  }
  if (open && open.callerId !== caller.id) {
    throw new TypeError(
      `This conversation has open calls of the caller ${JSON.stringify(open.callerId)}. Resume it as that caller.`,
    );
  }
  if (open) return { ...copyOf(saved, (call) => ({ ...call })), ...given };
  const messages = answerOrphans(formats[api], saved.messages, { text: OUTCOME_UNKNOWN, isError: true });
  return { ...saved, ...given, messages };
}

function copyOf({ messages, turn, kept, ...rest }: Conversation, copyCall: (call: OpenCall) => OpenCall): Conversation {
  const copyTurn = (each: OpenTurn) => ({ ...each, calls: each.calls.map(copyCall) });
  return {
    ...rest,
    messages: [...messages],
    ...(turn && { turn: copyTurn(turn) }),
    ...(kept && { kept: kept.map(copyTurn) }),
  };
}

function checkSaved(saved: Conversation, api: Api): void {
  if (isObject(saved) && typeof saved.version === 'number' && saved.version > VERSION) {
    throw new TypeError(
      `This conversation has format ${saved.version}, and this toolcrib reads ${VERSION}. Upgrade toolcrib.`,
    );
  }
  if (saved?.version !== VERSION || !Array.isArray(saved.messages) || !saved.messages.every(isObject)) {
    throw new TypeError('This is not a conversation. Pass result.conversation as it was, or parsed from its JSON.');
  }
  if (saved.api !== api) {
    throw new TypeError(
      `This conversation is in the format of ${saved.api}, not ${api}. Go on with a model of that API.`,
    );
  }
}

/** A copy to resume from after a crash, when any call without a reply may have started. */
export function checkpointOf(conversation: Conversation): Conversation {
  return copyOf(conversation, (call) => (call.reply ? { ...call } : { ...call, unsure: true }));
}
