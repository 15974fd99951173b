import { nearest } from '../schema/nearest.ts';
import { clip } from '../schema/rule-text.ts';

const MAX_QUOTED = 200;
const MAX_LISTED = 10;

/** What to say of a name that is none of `names`: the nearest ones, or all if they are few, or else `otherwise`. */
export function unknownTool(
  name: string,
  names: readonly string[],
  otherwise = 'Use one that you were given.',
): { text: string; suggestions: string[] } {
  const near = nearest(String(name), names);
  const suggestions = near.length === 0 && names.length <= MAX_LISTED ? [...names] : near;
  const list = suggestions.map((each) => JSON.stringify(each)).join(near.length ? ' or ' : ', ');
  const advice = near.length ? `Did you mean ${list}?` : list ? `The tools are ${list}.` : otherwise;
  return { text: `There is no tool named ${JSON.stringify(clip(String(name), MAX_QUOTED))}. ${advice}`, suggestions };
}
