import type { Awaitable, Row } from '../../store/store.ts';
import type { GateState } from '../state.ts';
import type { Owner, Subject } from './subject.ts';

export interface Erasing {
  gate: GateState;
  subject: Subject;
  /** The id of the person who erases. */
  by: string;
}

export type Counts = Record<'calls' | 'cancelled' | 'conversations', number>;

export interface RowErasure {
  countsAs: (keyof Counts)[];
  /** Whose the row is, if it says. */
  tenant?: Owner['tenant'];
  apply(): Awaitable<unknown>;
}

/** Erases one kind of row. To add one, write it beside the code that stores the row, and list it in `erase-rows.ts`. */
export interface RowEraser {
  /** How the ids of such rows begin. */
  prefix: string;
  /** Says what to do with a row, if anything, and changes nothing itself. It throws if it can't tell. */
  plan(erasing: Erasing, id: string, row: Row): Awaitable<RowErasure | undefined>;
}
