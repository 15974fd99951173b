import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import type { AuditEntry } from '../../store/record.ts';
import type { Caller } from '../../tool/tool.ts';
import { checkIdentity, tenantOf } from '../caller.ts';

/** Whose data to erase. `tenant` narrows it to one tenant, or with `null`, to the callers who have none. */
export type EraseTarget = ({ caller: string | Caller } | { conversationId: string } | { containing: string }) & {
  tenant?: string | null;
};

/** Whose a row or a record is. One of 0.1.0 has no `tenant`, not even `null`. */
export interface Owner {
  caller: string;
  tenant?: string | null;
  conversationId?: string;
}

/**
 * A toolbox's next erasure, filled in when it begins, and the one after that. Only the calls that were running by then
 * can reach a subject, so it is forgotten once they have ended.
 */
export interface NextErasure {
  subject?: Subject;
  next?: NextErasure;
}

/** Whether one of the erasures that have begun since `from` covers the record. */
export function isErasedSince(from: NextErasure | undefined, entry: AuditEntry): boolean {
  if (!from?.subject) return false;
  const owner = { ...entry, tenant: entry.tenant ?? null };
  return from.subject.covers(owner, JSON.stringify(Object.values(entry))) || isErasedSince(from.next, entry);
}

const KINDS = ['caller', 'conversationId', 'containing'] as const;
const MIN_TEXT = 3;
const ERASED = '[erased]';

/** What an erasure is about. */
export class Subject {
  readonly caller: string | undefined;
  readonly conversationId: string | undefined;
  readonly isText: boolean;
  readonly tenant: string | null | undefined;
  /** What 0.1.0 wrote may be any tenant's, so someone who has a tenant does not reach it. */
  readonly #reachesUntenanted: boolean;
  readonly #pattern: RegExp;

  constructor(target: EraseTarget, by: Caller) {
    const given: Partial<Record<(typeof KINDS)[number] | 'tenant', unknown>> = target ?? {};
    refuseUnknownFields(given, [...KINDS, 'tenant'], 'The erasure');
    const person = typeof given.caller === 'object' ? (given.caller as Caller) : undefined;
    if (typeof given.caller === 'object') checkIdentity(person as Caller, 'caller');
    const [kind, ...more] = KINDS.filter((each) => given[each] !== undefined);
    const text = person?.id ?? (kind && given[kind]);
    if (more.length > 0 || typeof text !== 'string' || text === '') {
      throw new TypeError('Say what to erase with one of `caller`, `conversationId` and `containing`, as text.');
    }
    this.isText = kind === 'containing';
    if (this.isText && text.trim().length < MIN_TEXT) {
      throw new TypeError(
        `\`containing\` needs at least ${MIN_TEXT} characters, since less would match almost everything.`,
      );
    }
    const tenant = given.tenant === undefined ? person && tenantOf(person) : given.tenant;
    if (tenant !== undefined && tenant !== null && typeof tenant !== 'string') {
      throw new TypeError("An erasure's `tenant` is text. Write a number as String(tenant).");
    }
    const own = tenantOf(by);
    if (own !== undefined && tenant !== undefined && tenant !== own) {
      throw new TypeError('`by` has a tenant, and can erase only the data of that tenant.');
    }
    this.caller = kind === 'caller' ? text : undefined;
    this.conversationId = kind === 'conversationId' ? text : undefined;
    this.tenant = own ?? tenant;
    this.#reachesUntenanted = own === undefined;
    this.#pattern = patternOf(this.isText ? text.trim() : text);
  }

  /** Whether a row or a record is to be erased. `content` is all that it holds, as JSON text. */
  covers({ caller, tenant, conversationId }: Owner, content: string): boolean {
    if (!this.reaches(tenant)) return false;
    if (this.isText) return this.isIn(content);
    return this.caller === undefined ? conversationId === this.conversationId : caller === this.caller;
  }

  reaches(tenant: Owner['tenant']): boolean {
    return tenant === undefined ? this.#reachesUntenanted : this.tenant === undefined || this.tenant === tenant;
  }

  isIn(text: string): boolean {
    return text.search(this.#pattern) >= 0;
  }

  /** Whether an id stays in what is erased. An erasure of text leaves on the record who did what. */
  keeps(id: string): boolean {
    return this.isText && !this.isIn(id);
  }

  /** The text without the subject, so that the erasure's own record does not repeat it. */
  removeFrom(text: string): string {
    // An id may be short, and part of a word by chance.
    const whole = new RegExp(`(?<![\\p{L}\\p{N}])(?:${this.#pattern.source})(?![\\p{L}\\p{N}])`, 'giu');
    return text.replace(this.isText ? this.#pattern : whole, ERASED);
  }
}

const inJson = (text: string) => JSON.stringify(text).slice(1, -1);

/** Finds a text in any case, also as it is written in a URL, or in JSON that lies in other JSON. */
function patternOf(text: string): RegExp {
  const asAscii = (each: string) =>
    inJson(each).replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const spellings = [text, text.normalize('NFC'), text.normalize('NFD')].flatMap((form) => {
    const inForm = new URLSearchParams({ '': form }).toString().slice(1);
    return [form, inJson(form), asAscii(form), inForm, inForm.replaceAll('+', '%20')];
  });
  // Each level of JSON adds backslashes.
  const sourceOf = (spelling: string) =>
    spelling.replace(/\\+|[$^.*+?()[\]{}|/]/g, (special) => (special[0] === '\\' ? '\\\\{1,64}' : `\\${special}`));
  return new RegExp([...new Set(spellings.map(sourceOf))].join('|'), 'giu');
}
