import { stops as anthropic } from '../api/anthropic/format.ts';
import { stops as bedrock } from '../api/bedrock/format.ts';
import { snakeCase } from '../api/fields.ts';
import { BLOCKED, stops as gemini } from '../api/gemini/format.ts';
import { stops as chat } from '../api/openai-chat/format.ts';
import type { Stop } from '../api/turn.ts';
import { own } from '../schema/json.ts';

/** The last three are statuses of the Responses API. */
const STOPS: Record<string, Stop> = {
  ...{ ...anthropic, ...bedrock, ...gemini, ...chat },
  incomplete: 'cut_off',
  failed: 'failed',
  cancelled: 'failed',
};

/** Frameworks pass on the API's own word for why a response ended. They have words of their own too, or may give none. */
export function stopOf(given: unknown): Stop {
  const reason = String(given);
  return own(STOPS, snakeCase(reason)) ?? (BLOCKED.test(reason) ? 'refused' : 'complete');
}
