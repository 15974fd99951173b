import type { Check } from './check.ts';
import { concurrencyCaps } from './concurrency-caps.ts';
import { rateLimits } from './rate-limits.ts';

/** Every check that a call must pass. */
export const CHECKS: readonly Check[] = [rateLimits, concurrencyCaps];
