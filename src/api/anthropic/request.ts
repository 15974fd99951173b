import { isObject, type JsonObject } from '../../schema/json.ts';
import { asObject, asObjects, fieldsOf } from '../fields.ts';
import { outputLimitOf, withRoomToThink } from '../model-traits.ts';
import type { RequestHead, ToolChoice } from '../request.ts';

function choiceOf(choice: ToolChoice): JsonObject {
  if (typeof choice === 'object') return { type: 'tool', name: choice.name };
  return { type: choice === 'required' ? 'any' : choice };
}

const MAX_CACHE_MARKS = 4;
/** For a model that we don't know, behind a compatible server. */
const OTHER_OUTPUT_LIMIT = 8192;

/**
 * One mark ends the tools and one the system prompt, which conversations share, and one moves along with the history.
 * The marks in `body` count towards the limit, and the API refuses a mark of one hour after a shorter one.
 */
function cacheMarks(body: JsonObject, hasSystem: boolean): Partial<Record<'history' | 'system' | 'tools', JsonObject>> {
  const theirs = fieldsOf([...asObjects(body.tools), ...asObjects(body.system)], 'cache_control');
  const lasts = [...theirs, asObject(body.cache_control)].some(({ ttl }) => ttl === '1h');
  const mark = (long: boolean) => ({ cache_control: { type: 'ephemeral', ...(long && { ttl: '1h' }) } });
  const places = ['history', ...(hasSystem && !body.system ? ['system'] : []), 'tools'];
  const free = places.slice(0, Math.max(0, MAX_CACHE_MARKS - theirs.length));
  const followsShort = theirs.some(({ ttl }) => ttl !== '1h');
  const isLong = (place: string) => lasts && (place === 'tools' || (place === 'system' && !followsShort));
  return Object.fromEntries(free.map((place) => [place, mark(isLong(place))]));
}

/** `body` holds the user's own fields, which are added afterwards. */
export function anthropicRequest(head: RequestHead, body: JsonObject, cache: boolean): JsonObject {
  const { model, system, tools, toolChoice, stream, container } = head;
  const marks = cache ? cacheMarks(body, Boolean(system?.trim())) : {};
  return {
    model,
    max_tokens: withRoomToThink(outputLimitOf(model) ?? OTHER_OUTPUT_LIMIT, asObject(body.thinking)),
    ...marks.history,
    ...(stream && { stream }),
    // The API takes an object only if it holds more than the id, such as the user's skills.
    ...(container && { container: isObject(body.container) ? { id: container } : container }),
    ...(system && { system: marks.system ? [{ type: 'text', text: system, ...marks.system }] : system }),
    ...(tools.length > 0 && {
      tools: tools.with(-1, { ...tools.at(-1), ...marks.tools }),
      tool_choice: choiceOf(toolChoice),
    }),
  };
}
