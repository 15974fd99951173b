import { failedOrInterrupted } from '../call/endings.ts';
import type { Claim } from '../claims/claim.ts';
import type { Reply } from '../outcome.ts';
import { isoTime } from '../time.ts';

export const stillRunning = (until: number): Reply => ({
  status: 'running',
  expiresAt: isoTime(until),
  text: 'This call has started, and its work goes on elsewhere. It has no result yet. Tell the user that it is under way.',
});

/** For a run whose lease or expiry has passed without an end. A read that was not suspended has none: it starts again. */
export function replyToLapsed({ effect, run }: Claim): Reply | undefined {
  if (run?.suspended) return failedOrInterrupted(effect, 'This call started, but its result did not arrive in time.');
  return effect === 'write'
    ? failedOrInterrupted(effect, 'This call started, and then its process stopped.')
    : undefined;
}
