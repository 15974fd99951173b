import { isObject, type Json, type JsonObject, own, put } from '../../schema/json.ts';

/** Fields that come whole, and may be repeated in every chunk. Other strings come in pieces. */
const LABELS = new Set(['role', 'type', 'id', 'format', 'channel', 'name']);

/** Adds a delta to what came before, so that fields we don't know, such as `reasoning_content`, are kept too. */
export function accumulate(whole: JsonObject, delta: JsonObject): void {
  for (const [key, piece] of Object.entries(delta)) {
    const before = own(whole, key);
    if (piece === null || (piece === '' && before)) continue;
    if (typeof piece === 'string' && typeof before === 'string' && !LABELS.has(key)) put(whole, key, before + piece);
    else if (isObject(piece) && isObject(before)) accumulate(before, piece);
    else if (Array.isArray(piece) && Array.isArray(before)) for (const item of piece) accumulateItem(before, item);
    // Mistral goes from a list of thinking parts to plain text.
    else if (typeof piece === 'string' && Array.isArray(before)) accumulateItem(before, { type: 'text', text: piece });
    else put(whole, key, piece);
  }
}

/** The pieces of one item, as in OpenRouter's `reasoning_details`, share a type and an index. */
function accumulateItem(items: Json[], item: Json): void {
  const last = items.at(-1);
  const continues =
    isObject(item) && isObject(last) && item.type === last.type && item.index === last.index && !('data' in item);
  if (continues && (item.index !== undefined || item.type === 'text')) accumulate(last, item);
  else items.push(item);
}
