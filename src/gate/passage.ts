import type { JsonObject } from '../schema/json.ts';
import { clip } from '../schema/rule-text.ts';
import type { AuditEntry, RecordKind, RecordOutcome } from '../store/record.ts';
import type { Transaction } from '../store/store.ts';
import type { Caller, Tool } from '../tool/tool.ts';
import type { ContentBlock } from './content.ts';
import type { Ending } from './outcome.ts';
import { Secrets } from './secrets.ts';
import type { Site } from './site.ts';
import { describeError } from './text.ts';
import { isoTime } from './time.ts';
import type { DoorOptions, ToolCall, Verdict } from './types.ts';

export const ANONYMOUS: Caller = Object.freeze({ id: 'anonymous' });

/** How a step ends a call. */
export type End = Ending & {
  text: string;
  /** `text` without secrets, where scrubbing it is not enough. */
  safeText?: string;
  /** Given only if there is more to it than `text`. */
  content?: ContentBlock[];
  error?: unknown;
  /** The step has put this end on the record itself, in one transaction with what it changed. */
  recorded?: boolean;
};

/** The most characters that a record keeps of a name or an id, and of a reason or an error. */
export const MAX_NAME = 200;
export const MAX_REASON = 8000;

type Said<V> = V extends unknown ? Omit<V, 'tool'> : never;

/** One delivery of a call, on its way through the gate. */
export class Passage {
  readonly site: Site;
  readonly call: ToolCall;
  readonly options: DoorOptions;
  readonly caller: Caller;
  key: string;
  /** Whether others may know the key: it was given, or came with an approval that this call joined. */
  named: boolean;
  /** Whether this delivery has started the handler. */
  started = false;
  secrets = new Secrets();
  /** What the record will say, gathered step by step. */
  readonly facts: Omit<AuditEntry, 'time' | 'kind' | 'outcome' | 'caller' | 'key'>;

  constructor(site: Site, call: ToolCall, options: DoorOptions) {
    const { caller = ANONYMOUS, key, conversationId } = options;
    if (typeof call?.name !== 'string') throw new TypeError('A call is an object with a `name`, and `arguments`.');
    checkIdentity(caller, 'caller');
    if (key !== undefined && (typeof key !== 'string' || key === '')) {
      throw new TypeError('`key` must be a string that is not empty.');
    }
    this.site = site;
    this.call = call;
    this.options = options;
    this.caller = caller;
    this.key = key ?? crypto.randomUUID();
    this.named = key !== undefined;
    this.facts = {
      tool: clip(call.name, MAX_NAME),
      callId: call.id === undefined ? undefined : clip(String(call.id), MAX_NAME),
      conversationId: conversationId === undefined ? undefined : String(conversationId),
    };
  }

  say(verdict: Said<Verdict>): void {
    const { onVerdict } = this.options;
    if (onVerdict) notify(onVerdict, JSON.parse(JSON.stringify({ tool: this.facts.tool, ...verdict })));
  }

  /** Keeps an unexpected error for the developer, and returns the sentence that the model gets in its place. */
  refer(error: unknown): string {
    this.facts.reference = crypto.randomUUID().slice(0, 8);
    this.facts.error = clip(this.secrets.scrub(describeError(error)), MAX_REASON);
    return `Reference: ${this.facts.reference}.`;
  }

  safeTextOf(end: End): string {
    return end.safeText ?? this.secrets.scrub(end.text);
  }

  entry(kind: RecordKind, outcome: RecordOutcome, now: number): AuditEntry {
    return { time: isoTime(now), kind, outcome, caller: this.caller.id, key: this.key, ...this.facts };
  }

  entryFor(end: End, kind: RecordKind, now: number): AuditEntry {
    const entry = this.entry(kind, end.status === 'denied' && end.cause !== 'rule' ? end.cause : end.status, now);
    if (end.status !== 'ok') entry.reason = clip(this.safeTextOf(end), MAX_REASON);
    return entry;
  }

  record(transaction: Transaction, end: End, kind: RecordKind = 'call'): End {
    transaction.record(this.entryFor(end, kind, transaction.now));
    return { recorded: true, ...end };
  }
}

/** A call that names a tool, with arguments that fit its schema. */
export interface ValidCall {
  passage: Passage;
  tool: Tool;
  args: JsonObject;
  /** `args` without secrets. */
  shown: JsonObject;
}

export function checkIdentity(person: Caller, option: string): void {
  if (typeof person?.id !== 'string' || person.id === '') {
    throw new TypeError(`\`${option}\` must be an object whose \`id\` is a string, such as { id: 'user-7' }.`);
  }
}

/** A listener only watches. Its failure must not come between a claim and its run, or a run and its record. */
export function notify<T>(listener: (event: T) => unknown, event: T): void {
  (async () => listener(event))().catch(() => {});
}
