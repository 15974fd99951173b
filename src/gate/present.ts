import { equal, isObject, type Json } from '../schema/json.ts';
import { problemsOf } from '../schema/problems.ts';
import { clip } from '../schema/rule-text.ts';
import type { Schema } from '../schema/schema.ts';
import { describeProblems } from '../schema/wording.ts';
import { outputSchemaOf } from '../tool/schemas.ts';
import { type ContentBlock, isToolContent } from './content.ts';
import type { End, ValidCall } from './passage.ts';
import type { Secrets } from './secrets.ts';
import { cutForModel } from './text.ts';
import { within } from './time.ts';
import { toJson } from './to-json.ts';

/** The most base64 characters in one block of media, and in all of one result. APIs refuse more. */
const MAX_BLOCK = 5 * 2 ** 20;
const MAX_MEDIA = 20 * 2 ** 20;
/** The most characters of a result, beyond what the model read, that are kept for a repeat of its key. */
const MAX_KEPT = 1_000_000;

/** A result in the forms that a model, a client and the store need. */
interface Rendering {
  text: string;
  safeText: string;
  /** Given only if there is more than text. */
  blocks?: ContentBlock[];
  json?: Json;
  safeJson?: Json;
}

/** An end, and how to make the copy of it that is kept for repeats. */
export interface Presented {
  end: End;
  toKeep?(): End;
}

/** Turns what a handler returned into what the model reads. It throws if the result is not data. */
export async function present({ passage, tool }: ValidCall, result: unknown, args: unknown): Promise<Presented> {
  const { secrets, facts, site } = passage;
  const schema = outputSchemaOf(tool);
  const whole = render(result, secrets, schema);
  facts.result = clip(whole.safeText, site.maxResultLength);

  const problems = schema ? problemsOf(schema, whole.json ?? null) : [];
  if (problems.length > 0) {
    const lines = describeProblems(problems, { values: false });
    return { end: { status: 'failed', text: `${unusable(tool.effect)} It does not fit its schema:\n${lines}` } };
  }
  const shaped = tool.present && (await within(tool.present(result, args), site.timeoutMs, 'present'));
  const { text, safeText, blocks } = tool.present ? render(shaped, secrets) : whole;
  const structured = schema !== undefined || (isToolContent(result) && result.data !== undefined);
  const cut = (uncut: string) => cutForModel(uncut, site.maxResultLength);
  const content = blocks && capBlocks(blocks, site.maxResultLength);

  const end: End = { status: 'ok', result, text: cut(text), safeText: cut(safeText) };
  if (structured) end.data = whole.json ?? null;
  if (content) end.content = content;
  const toKeep = (): End => {
    const extras = {
      result: isToolContent(result)
        ? { blocks: scrubBlocks(result.blocks, secrets), data: whole.safeJson }
        : whole.safeJson,
      data: structured ? (whole.safeJson ?? null) : undefined,
      content: content && scrubBlocks(content, secrets),
    };
    // A plain result has been made into text already.
    const plain = !structured && !content && !isToolContent(result);
    const small = (plain ? whole.safeText : JSON.stringify(extras)).length <= MAX_KEPT;
    return { status: 'ok', text: cut(safeText), result: undefined, ...(small && extras) };
  };
  return { end, toKeep };
}

export function unusable(effect: 'read' | 'write'): string {
  const ran = effect === 'write' ? 'The tool ran and took effect, so do not repeat the call. But' : 'The tool ran, but';
  return `${ran} its result can't be used.`;
}

function render(value: unknown, secrets: Secrets, schema?: Schema): Rendering {
  if (isToolContent(value)) return renderBlocks(value.blocks, value.data, secrets, schema);
  if (value === undefined) return { text: NOTHING, safeText: NOTHING };
  if (typeof value === 'function') throw new TypeError('The result is a function. Call it, and return what it gives.');
  const json = toJson(value);
  const safeJson = secrets.hideIn(json, schema);
  const text = textOf(json);
  return { text, safeText: secrets.found ? textOf(safeJson) : text, json, safeJson };
}

const NOTHING = 'Done. The tool returned nothing.';

const textOf = (json: Json) => (typeof json === 'string' ? json : JSON.stringify(json));

function renderBlocks(given: readonly ContentBlock[], data: unknown, secrets: Secrets, schema?: Schema): Rendering {
  const blocks = toJson(given) as ContentBlock[];
  const structured = data === undefined ? undefined : render(data, secrets, schema);
  if (structured && !says(blocks, structured.json)) blocks.push({ type: 'text', text: structured.text });
  const text = blocks.length > 0 ? blocks.map(describeBlock).join('\n') : NOTHING;
  const plain = blocks.every(({ type }) => type === 'text');
  return { ...structured, text, safeText: secrets.scrub(text), blocks: plain ? undefined : blocks };
}

/** Whether the blocks are this data again, as servers send it for older clients. Some wrap it in a single field. */
function says(blocks: readonly ContentBlock[], data: Json | undefined): boolean {
  const fields = isObject(data) ? Object.values(data) : [];
  const isData = (said: unknown) => equal(said as Json, data) || equal([said as Json], fields);
  return isData(blocks) || blocks.some((block) => block.type === 'text' && readingsOf(block.text).some(isData));
}

function readingsOf(text: string): unknown[] {
  try {
    // Not `parseJson`: a long integer must be rounded here as it was in the data.
    return [text, JSON.parse(text)];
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
      return `[link: ${block.name}, ${block.uri}]`;
    default:
      throw new TypeError(`toolContent does not know blocks of type ${JSON.stringify((block as ContentBlock).type)}.`);
  }
}

function mediaOf(block: ContentBlock): string | undefined {
  if (block.type === 'resource') return 'blob' in block.resource ? block.resource.blob : undefined;
  return 'data' in block ? block.data : undefined;
}

/** Keeps the blocks within the caps on text and on media, and says what was left out. */
function capBlocks(blocks: readonly ContentBlock[], maxLength: number): ContentBlock[] {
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

function scrubBlocks(blocks: readonly ContentBlock[], secrets: Secrets): ContentBlock[] {
  return blocks.map((block) => (mediaOf(block) ? block : (secrets.hideIn(toJson(block)) as ContentBlock)));
}
