import type { Effect } from '../../tool/tool.ts';
import { wentWrong } from '../call/endings.ts';
import type { Reply } from '../outcome.ts';
import { isoTime } from '../time.ts';

export const stillRunning = (until: number): Reply => ({
  status: 'running',
  expiresAt: isoTime(until),
  text: 'This call has started, and its work goes on elsewhere. It has no result yet. Tell the user that it is under way.',
});

export const neverCompleted = (effect: Effect): Reply =>
  wentWrong(effect, 'This call started, but its result did not arrive in time.');
