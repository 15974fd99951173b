import type { AuditEntry, AuditFilter, Time } from './record.ts';

/** The fields of an entry that a filter compares for equality. */
export const FILTER_FIELDS = ['caller', 'tenant', 'tool', 'outcome', 'kind', 'conversationId'] as const;

/** `since` and `until` in milliseconds. */
export function spanOf({ since, until }: { since?: Time; until?: Time }): { since: number; until: number } {
  return { since: millisecondsOf(since ?? 0), until: millisecondsOf(until ?? 8e15) };
}

/** `Date` makes a time of almost any text, such as "90" or "01/02/2027", and a prune by a wrong guess is final. */
function isUnambiguous(time: unknown): boolean {
  if (typeof time !== 'string') return typeof time === 'number' || time instanceof Date;
  const [, date] = /^(\d{4}(?:-\d\d){0,2})(?:$|[T ]\d)/i.exec(time) ?? [];
  // It also turns 31 February into a day of March.
  return date !== undefined && new Date(date).toJSON()?.startsWith(date);
}

export function millisecondsOf(time: Time): number {
  const milliseconds = isUnambiguous(time) ? new Date(time).getTime() : Number.NaN;
  if (Number.isNaN(milliseconds)) throw new TypeError(`"${time}" is not a time. Write it like 2027-01-31T09:00:00Z.`);
  return milliseconds;
}

/** The lowest and highest `seq` that a filter admits. Records after `end` are left out, or a busy store has no end. */
export function rangeOf({ after = 0, before = Number.POSITIVE_INFINITY }: AuditFilter, end: number): [number, number] {
  if (typeof after !== 'number' || typeof before !== 'number' || Number.isNaN(after) || Number.isNaN(before)) {
    throw new TypeError("A filter's `after` and `before` are numbers: the `seq` of a record.");
  }
  return [Math.floor(Math.max(after, 0)) + 1, Math.min(Math.ceil(before) - 1, end)];
}

/** Tests all of a filter but its range. */
export function matcherOf(filter: AuditFilter): (entry: AuditEntry) => boolean {
  const { since, until } = spanOf(filter);
  return (entry) => {
    const time = Date.parse(entry.time);
    return (
      FILTER_FIELDS.every((field) => filter[field] === undefined || filter[field] === entry[field]) &&
      time >= since &&
      time < until
    );
  };
}
