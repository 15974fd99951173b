import type { Json } from '../../schema/json.ts';
import type { Told } from '../checks/check.ts';
import type { Reply } from '../outcome.ts';
import { isToolContent } from '../results/content.ts';
import type { Result } from '../results/result.ts';

/** What the checks hear of a reply that has had its secrets taken out. The value of `toolContent` is its data, or else its text. */
export function toldOf(kept: Reply, { returned }: Result): Told {
  const { status, text } = kept;
  if (kept.status !== 'ok') return { status, text };
  const result = isToolContent(returned?.value) ? ((kept.result as { data?: Json })?.data ?? text) : kept.result;
  return { status, text, result: result as Json | undefined };
}
