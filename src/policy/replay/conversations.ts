// The `history` and `writes` of recorded calls, made from the record.

import type { Audit } from '../../gate/audit/audit.ts';
import { NO_CONVERSATION } from '../../gate/policy/rules.ts';
import type { PastCall, PastCalls } from '../../gate/policy/types.ts';
import type { AuditRecord } from '../../store/record.ts';
import { type Unknowns, WHY } from './unknowns.ts';

/** What is kept in memory. A conversation that is needed again after that is read from the record as it happened. */
const MAX_STEPS = 20_000;
const MAX_CHARACTERS = 16_000_000;

interface Step {
  key: string;
  turnId: string | undefined;
  call: PastCall;
  mayHaveApplied: boolean;
  isOk: boolean;
}

interface Conversation {
  steps: Step[];
  size: number;
  hasOlderRecord: boolean;
}

/** Whether a handler started with this record. A read has one record, and a write one as it starts. */
export const isStart = ({ kind, effect, replayed, durationMs }: AuditRecord) =>
  kind === 'intent' || (kind === 'call' && effect === 'read' && !replayed && durationMs !== undefined);

/** Whether a call took effect, if this record says how it ended and that is known. */
export function appliedOf(record: AuditRecord): boolean | undefined {
  const { outcome, replayed, reason = '', effect, reference, durationMs } = record;
  if (outcome === 'not_run' && durationMs !== undefined) return false;
  if (outcome === 'applied' || outcome === 'not_applied') return outcome === 'applied';
  if (replayed || (outcome !== 'ok' && outcome !== 'failed')) return undefined;
  return outcome === 'ok' || /The tool ran/.test(reason) || (effect === 'read' && reference !== undefined);
}

export class Conversations {
  readonly #audit: Audit;
  readonly #unknowns: Unknowns;
  readonly #showsWholeResult: (tool: string) => boolean;
  /** The least recently used first. */
  readonly #kept = new Map<string, Conversation>();
  #size = 0;

  constructor(audit: Audit, unknowns: Unknowns, showsWholeResult: (tool: string) => boolean) {
    this.#audit = audit;
    this.#unknowns = unknowns;
    this.#showsWholeResult = showsWholeResult;
  }

  /** What came before the call of this record. */
  async before(record: AuditRecord): Promise<Partial<PastCalls>> {
    if (record.conversationId === undefined) return { whyNoHistory: NO_CONVERSATION };
    const { steps, hasOlderRecord } = await this.load(record);
    const others = steps.filter(({ key }) => key !== record.key);
    const isSibling = ({ turnId }: Step) => turnId !== undefined && turnId === record.turnId;
    const history = others.flatMap((step) => (step.isOk && !isSibling(step) ? step.call : []));
    return {
      history: hasOlderRecord || !record.salts ? this.#unknowns.partial({} as PastCall[], WHY.older) : history,
      writes: others.flatMap((step) => (step.mayHaveApplied ? step.call : [])),
    };
  }

  /** Keeps the record's conversation in memory, so that it can differ from what happened. */
  async load(record: AuditRecord): Promise<Conversation> {
    const id = idOf(record);
    let conversation = this.#kept.get(id);
    if (!conversation) {
      const { conversationId, caller, seq } = record;
      conversation = { steps: [], size: 0, hasOlderRecord: false };
      this.#grow(conversation, 0);
      for await (const earlier of this.#audit.records({ conversationId, before: seq })) {
        if (earlier.caller === caller && earlier.tenant === record.tenant)
          this.#add(conversation, earlier, isStart(earlier));
      }
    }
    this.#kept.delete(id);
    for (const [oldest, { size }] of this.#kept) {
      if (this.#size <= MAX_CHARACTERS) break;
      this.#kept.delete(oldest);
      this.#size -= size;
    }
    this.#kept.set(id, conversation);
    return conversation;
  }

  /** Hears each record in turn. `starts` is whether its call would run under the new policy. */
  note(record: AuditRecord, starts: boolean): void {
    const conversation = record.conversationId !== undefined && this.#kept.get(idOf(record));
    if (conversation) this.#add(conversation, record, starts);
  }

  #add(conversation: Conversation, record: AuditRecord, starts: boolean): void {
    const { key, turnId, tool, args = {}, editedArgs = args, effect, outcome, kind } = record;
    let step = conversation.steps.findLast((each) => each.key === key);
    if (starts && !step) {
      const call = { tool, args: this.#unknowns.withoutHidden(editedArgs), result: null };
      step = { key, turnId, call, mayHaveApplied: effect === 'write', isOk: false };
      conversation.steps.push(step);
      conversation.hasOlderRecord ||= !record.salts;
      this.#grow(conversation, JSON.stringify(editedArgs).length);
    }
    const applied = appliedOf(record);
    if (!step || applied === undefined) return;
    step.mayHaveApplied = effect === 'write' && applied;
    if (outcome !== 'ok' || kind === 'late') return;
    step.isOk = true;
    step.call = this.#withResult(step.call, record);
    this.#grow(conversation, record.result?.length ?? 0);
  }

  /** The record has what the model read: the result as JSON, or as it is if it is text. */
  #withResult({ tool, args }: PastCall, { result = '', editedArgs }: AuditRecord): PastCall {
    const text = editedArgs ? result.replace(/^An approver changed.*\n/, '') : result;
    const unknown = () => this.#unknowns.without({ tool, args, result: null }, 'result', WHY.result);
    if (!this.#showsWholeResult(tool)) return unknown();
    try {
      return this.#unknowns.withoutHidden({ tool, args, result: JSON.parse(text) });
    } catch {
      return /^[[{]|\n\[Cut: /.test(text) ? unknown() : this.#unknowns.withoutHidden({ tool, args, result: text });
    }
  }

  /** Even an empty step takes room. */
  #grow(conversation: Conversation, characters: number): void {
    const size = characters + MAX_CHARACTERS / MAX_STEPS;
    conversation.size += size;
    this.#size += size;
  }
}

const idOf = ({ caller, tenant, conversationId }: AuditRecord) => JSON.stringify([caller, tenant, conversationId]);
