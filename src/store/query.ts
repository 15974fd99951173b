import type { AuditEntry, AuditFilter, Time } from './record.ts';

/** The fields of an entry that a filter compares for equality. */
export const FILTER_FIELDS = ['caller', 'tenant', 'tool', 'outcome', 'kind', 'conversationId'] as const;

/** `since` and `until` in milliseconds. */
export function spanOf({ since, until }: { since?: Time; until?: Time }): { since: number; until: number } {
  return { since: millisecondsOf(since ?? 0), until: millisecondsOf(until ?? 8e15) };
}

export function millisecondsOf(time: Time): number {
  const milliseconds = new Date(time).getTime();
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
