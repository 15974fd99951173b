import type { Stop } from '../api/turn.ts';
import type { FrameworkCall, History } from './history.ts';

/** What a framework knows of one response of its model. */
export interface TurnFacts {
  /** What the model had been given. */
  history: History;
  /** The server keeps the conversation, so `history` is only its end. */
  isPartial?: boolean;
  calls: readonly FrameworkCall[];
  /** The framework's id for the turn, if it has one that lasts over a pause. */
  id?: string;
  stop?: Stop;
  /** The turn comes back after a pause or a crash, so its calls may have been sent before. */
  isResumed?: boolean;
  /** The key of a resumed call of which the store has no note. */
  earlierKey?(call: FrameworkCall): Promise<string | undefined>;
  /** Random text that the framework keeps with a call, and the store does not have. It locks a result over a pause. */
  secretOf?(call: FrameworkCall): string | undefined;
  signal?: AbortSignal;
}
