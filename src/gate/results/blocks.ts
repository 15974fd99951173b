import { equal, isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { quoteLongIntegers } from '../../schema/long-integers.ts';
import { mapParts } from '../secrets/fields.ts';
import type { ContentBlock } from './content.ts';
import { cutForModel } from './cut.ts';

/** The most base64 characters in one block of media, and in all of one result. APIs refuse more. */
const MAX_BLOCK = 5 * 2 ** 20;
const MAX_MEDIA = 20 * 2 ** 20;

/** Whether the blocks are this data again, as servers send it for older clients. Some wrap it in a single field. */
export function repeatData(blocks: readonly ContentBlock[], data: Json | undefined): boolean {
  const fields = isObject(data) ? Object.values(data) : [];
  const isData = (said: unknown) => equal(said as Json, data) || equal([said as Json], fields);
  return isData(blocks) || blocks.some((block) => block.type === 'text' && readingsOf(block.text).some(isData));
}

function readingsOf(text: string): unknown[] {
  try {
    // In the data, a long integer is a string of its digits if it came from a server, and may otherwise be rounded.
    const readings = [text, JSON.parse(text)];
    const quoted = quoteLongIntegers(text);
    return quoted === text ? readings : [...readings, JSON.parse(quoted)];
  } catch {
    return [text];
  }
}

/** A block as a model reads it where only text is possible. */
export function describeBlock(block: ContentBlock): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'image':
    case 'audio':
      return `[${block.type}: ${block.mimeType}]`;
    case 'resource':
      return 'text' in block.resource ? block.resource.text : `[file: ${block.resource.uri}]`;
    case 'resource_link':
      return `[link: ${block.name}, ${block.uri}]${block.description ? ` ${block.description}` : ''}`;
    default:
      throw new TypeError(`toolContent does not know blocks of type ${JSON.stringify((block as ContentBlock).type)}.`);
  }
}

export function mediaOf(block: ContentBlock): string | undefined {
  if (block.type === 'resource') return 'blob' in block.resource ? block.resource.blob : undefined;
  return 'data' in block ? block.data : undefined;
}

/** The block with `change` applied to each of its texts. If that changes none, it is the very same one. */
export function changeBlock(block: ContentBlock, change: (value: Json) => Json): ContentBlock {
  // A secret that happens to read "text" must not change what kind of block this is.
  const inFields = (fields: Json): Json =>
    mapParts(fields as JsonObject, (value, name = '') => {
      if (name === 'resource') return inFields(value);
      return ['type', 'mimeType', 'data', 'blob'].includes(name) ? value : change(value);
    });
  return inFields(block as Json) as ContentBlock;
}

/** Keeps the blocks within the caps on text and on media, and says what was left out. */
export function capBlocks(blocks: readonly ContentBlock[], maxLength: number): ContentBlock[] {
  const capped: ContentBlock[] = [];
  let [textLeft, mediaLeft] = [maxLength, MAX_MEDIA];
  for (const [index, block] of blocks.entries()) {
    const text = describeBlock(block);
    const media = mediaOf(block)?.length ?? 0;
    if (textLeft <= 0) return [...capped, { type: 'text', text: `[Cut: ${blocks.length - index} more blocks.]` }];
    if (text.length > textLeft) capped.push({ type: 'text', text: cutForModel(text, textLeft) });
    else if (media > Math.min(MAX_BLOCK, mediaLeft))
      capped.push({ type: 'text', text: `${text} was left out: too large.` });
    else {
      capped.push(block);
      mediaLeft -= media;
    }
    textLeft -= text.length;
  }
  return capped;
}
