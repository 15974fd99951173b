import { addHelpOnMisuse } from '../schema/help.ts';
import { isObject } from '../schema/json.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import { memoryStore } from '../store/memory.ts';
import type { Store } from '../store/store.ts';
import type { CompiledList } from '../tool/compiled-list.ts';
import type { Caller, Context, Tool, ToolSource } from '../tool/tool.ts';
import { type BudgetShare, budgetShareOf } from './approvals/budgets.ts';
import { approve, cancel, checkDecision, mayApprove } from './approvals/decisions.ts';
import { findSettleable } from './approvals/interrupted.ts';
import type { Approval, Decided, Deciding } from './approvals/types.ts';
import type { Prepared } from './call/call.ts';
import { decide, decideInTurn } from './call/decide.ts';
import { lookUp } from './call/look-up.ts';
import { askForApproval, hold, refuseUnchecked, type Withdrawal, withdraw } from './call/operations.ts';
import { takeCall } from './call/path.ts';
import { prepare } from './call/prepare.ts';
import { ANONYMOUS } from './caller.ts';
import { storedHashKey } from './claims/digest.ts';
import { findClaim } from './claims/storage.ts';
import { type PausedCalls, pausedCalls } from './conversations/paused-calls.ts';
import { type PausedTurns, pausedTurns } from './conversations/paused-turns.ts';
import { type ConversationStorage, conversationStorage } from './conversations/storage.ts';
import { type WholeOutcomes, wholeOutcomes } from './conversations/whole-outcomes.ts';
import { unwrap } from './deferral.ts';
import { waitWhilePaused } from './follow/wait.ts';
import type { Outcome, PendingOutcome } from './outcome.ts';
import { injectedInto } from './policy/injection.ts';
import type { NamedInjection } from './policy/types.ts';
import type { Registry } from './registry.ts';
import type { GateState, Settings } from './state.ts';
import { callOrRejoin } from './suspension/rejoin.ts';
import { hasSuspended } from './suspension/suspending-tools.ts';
import { isThenable, within } from './time.ts';
import type { CallOptions, GateOptions, ToolCall } from './types.ts';

/** The operations that the loop, the MCP server, the adapters, the console and the CLI use. They may change in any release. */
export interface Gate {
  /** `toolbox.call`. */
  call(call: ToolCall, options?: CallOptions): Promise<Outcome>;
  /** `call` for a turn that may have been sent before: a write that ran gives its outcome, whatever the rules say now. */
  callInTurn(call: ToolCall, options?: GateOptions): Promise<Outcome>;
  /** `call` for a door with no keys: an equal call that was suspended is taken up, until its outcome has been told. */
  callOrRejoin(call: ToolCall, options?: GateOptions): Promise<Outcome>;
  /** For a call that must not overtake one that waits. It may ask too, but where it would start it is `not_run`. */
  hold(call: ToolCall, options?: GateOptions): Promise<Outcome>;
  /** Opens or finds the approval that a call must wait for. If there is none, nothing happens and nothing is told. */
  askForApproval(call: ToolCall, options?: GateOptions): Promise<PendingOutcome | undefined>;
  /**
   * For a call that will not be made. If its key has started or was refused by a person, that outcome stands.
   * Otherwise its unused approval is cancelled, and it is recorded and answered with `withdrawal`.
   */
  withdraw(call: ToolCall, withdrawal: Withdrawal, options?: GateOptions): Promise<Outcome>;
  /** For a call that its door could not check, because of `error`. It is `not_run`, and keeps its approval. */
  refuseUnchecked(call: ToolCall, error: unknown, options?: GateOptions): Promise<Outcome>;
  /** Whether the store has a claim or an approval for this key. */
  knows(key: string, caller?: Caller): Promise<boolean>;
  /** Whether a key that was first used at this time may have been forgotten since. */
  mayHaveForgotten(time: number): boolean;
  /** Cancels the approval of this key, if it has one that could still be used. */
  cancelApproval(key: string, reason: string, caller?: Caller): Promise<void>;
  /** Waits until a call that is `pending` or `running` is worth repeating. Gives `false` if it is aborted first. */
  waitWhilePaused(key: string, caller: Caller, signal: AbortSignal): Promise<boolean>;
  /** Whether this tool has ever suspended a call. A door that keeps nothing over a pause must then give its calls keys. */
  hasSuspended(name: string): Promise<boolean>;
  mayApprove(approvalId: string, deciding: Deciding): Promise<boolean>;
  /** What a waiting call would take of the limit with this name, which must have a `sum`. */
  budgetShare(approval: Approval, limit: string, context: Context): Promise<BudgetShare>;
  maySettle(id: string, deciding: Deciding): Promise<boolean>;
  /** `approve` and `mayApprove` for a caller who owns the process: a rule that names no approver accepts them too. */
  confirm(approvalId: string, deciding: Deciding & { revision?: number }): Promise<Decided>;
  mayConfirm(approvalId: string, deciding: Deciding): Promise<boolean>;
  /** Whether a call to this tool (by the author's name) is a write or may ask. A turn with none such needs no keys. */
  mayPause(name: string): boolean;
  /** The tool that a call would run. For a deferred toolbox's `call_tool`, that is the one named inside. */
  toolOf(call: ToolCall, compiledList?: CompiledList): Tool | undefined;
  /** The tools that no rule hides from this caller, deferred ones included. */
  visibleTo(caller: Caller): readonly Tool[];
  readonly conversations: ConversationStorage;
  readonly pausedCalls: PausedCalls;
  readonly pausedTurns: PausedTurns;
  readonly wholeOutcomes: WholeOutcomes;
  /** Whether a model must search for the tools that are not always loaded. */
  readonly deferred: boolean;
  /** Whether the toolbox was given a `mask`. */
  readonly hasMasks: boolean;
  /** Whether a rule or a limit reads `writes`. */
  readonly readsWrites: boolean;
  /** The arguments of a tool that are filled in, each with what fills it. */
  injectedInto(name: string): ReadonlyMap<string, NamedInjection>;
  /** What the toolbox was made with, from which to make a copy that runs nothing. */
  givenOptions(): object;
  readonly sources: readonly ToolSource[];
  /** Gives a toolbox that was made without a store this one. Call it before first use. */
  useDefaultStore(open: () => Store): void;
}

const CALL_FIELDS = ['name', 'arguments', 'id'];
export const CALL_OPTIONS = [
  'caller',
  'context',
  'key',
  'signal',
  'conversationId',
  'turnId',
  'userMessages',
  'trustedText',
  'onProgress',
  'onVerdict',
];

function checkFields(call: ToolCall, options: GateOptions): void {
  if (typeof call === 'string') throw new TypeError('`call` takes { name, arguments }, not a name alone.');
  if (isObject(call)) refuseUnknownFields(call, CALL_FIELDS, 'The call');
  refuseUnknownFields(options, CALL_OPTIONS, 'The second argument of `call`');
}

const takeAsUsual = (call: Prepared) => takeCall(call, decide);
const takeInTurn = (call: Prepared) => takeCall(call, decideInTurn);

export interface OpenGate {
  state: GateState;
  gate: Gate;
  /** Refuses new calls, gives those under way some time to end, and closes the sources and the store. */
  close(waitMs: number): Promise<void>;
}

export function openGate(registry: Registry, settings: Settings, given: { store?: Store; hashKey?: string }): OpenGate {
  let { store, hashKey } = given;
  let openDefaultStore: (() => Store) | undefined;
  let closing: Promise<void> | undefined;
  const closeBegun = new AbortController();
  let underWay = 0;
  let whenIdle: (() => void) | undefined;

  const ended = () => {
    if (--underWay === 0) whenIdle?.();
  };

  const state: GateState = {
    ...settings,
    registry,
    running: new Map(),
    nextErasure: {},
    givenHashKey: given.hashKey,
    get closing() {
      return closeBegun.signal;
    },
    store: () => (store ??= (openDefaultStore ?? memoryStore)()),
    hasChosenStore: () => Boolean(given.store ?? openDefaultStore),
    hashKey: async () => (hashKey ??= await storedHashKey(state.store())),
    keepOpenFor(work) {
      underWay++;
      return work.finally(ended);
    },
  };

  async function send<T>(
    call: ToolCall,
    options: GateOptions = {},
    operation: (prepared: Prepared) => Promise<T>,
    check?: typeof checkFields,
  ) {
    if (closing) throw new Error('This toolbox is closed.');
    underWay++;
    try {
      check?.(call, options);
      const prepared = prepare(state, call, options);
      return await operation(isThenable(prepared) ? await prepared : prepared);
    } catch (error) {
      throw addHelpOnMisuse(error, 'reference/toolcrib');
    } finally {
      ended();
    }
  }

  const gate: Gate = {
    call: (call, options) => send(call, options, takeAsUsual, checkFields),
    callInTurn: (call, options) => send(call, options, takeInTurn),
    callOrRejoin: (call, options) => send(call, options, callOrRejoin),
    hold: (call, options) => send(call, options, hold),
    askForApproval: (call, options) => send(call, options, askForApproval),
    withdraw: (call, withdrawal, options) => send(call, options, (prepared) => withdraw(prepared, withdrawal)),
    refuseUnchecked: (call, error, options) => send(call, options, (prepared) => refuseUnchecked(prepared, error)),
    knows: async (key, caller = ANONYMOUS) => (await findClaim(state.store(), caller, key)).claim !== undefined,
    mayHaveForgotten: (time) => Date.now() - time >= settings.keyTtlMs,
    async cancelApproval(key, reason, caller = ANONYMOUS) {
      const { claim } = await findClaim(state.store(), caller, key);
      if (claim?.approval) await cancel(state, claim, reason);
    },
    waitWhilePaused: (key, caller, signal) => waitWhilePaused(state, key, caller, signal),
    hasSuspended: (name) => hasSuspended(state.store(), name),
    mayApprove: async (id, deciding) => mayApprove(state, id, checkDecision(deciding)),
    budgetShare: (approval, limit, context) => budgetShareOf(state, approval, limit, context),
    maySettle: async (id, deciding) => !('ok' in (await findSettleable(state, id, checkDecision(deciding)))),
    confirm: async (id, deciding) => approve(state, id, { ...checkDecision(deciding, 'revision'), ownCall: true }),
    mayConfirm: async (id, deciding) => mayApprove(state, id, { ...checkDecision(deciding), ownCall: true }),
    mayPause(name) {
      const tool = registry.get(name);
      return tool !== undefined && registry.mayPause(tool);
    },
    toolOf: (call, compiledList) => lookUp(registry, unwrap(registry.deferral, { call, compiledList }))?.tool,
    visibleTo: (caller) => registry.visibleTo(caller),
    conversations: conversationStorage(state),
    pausedCalls: pausedCalls(state),
    pausedTurns: pausedTurns(state),
    wholeOutcomes: wholeOutcomes(state),
    deferred: registry.deferral !== undefined,
    hasMasks: !settings.masker.isEmpty,
    get readsWrites() {
      return registry.policy.uses.has('writes');
    },
    injectedInto(name) {
      const tool = registry.get(name);
      return (tool && injectedInto(tool)?.fields) ?? new Map();
    },
    givenOptions: () => given,
    sources: registry.sources,
    useDefaultStore(open) {
      if (!given.store && store)
        throw new Error('This toolbox has been used already, so its store is memory. Give it a `store`.');
      openDefaultStore = open;
    },
  };

  async function close(waitMs: number): Promise<void> {
    closeBegun.abort();
    // A write that outlasts the wait keeps its claim, and counts as interrupted once its lease has lapsed.
    if (underWay > 0)
      await Promise.allSettled([within(new Promise<void>((idle) => (whenIdle = idle)), waitMs, 'Closing')]);
    try {
      await registry.close();
    } finally {
      await store?.close();
    }
  }

  return { state, gate, close: (waitMs) => (closing ??= close(waitMs)) };
}
