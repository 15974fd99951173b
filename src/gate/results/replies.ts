// A result in its last forms: cut for the model, and without secrets for the record and for repeats of its key.
import type { Json } from '../../schema/json.ts';
import type { Schema } from '../../schema/schema.ts';
import { outputSchemaOf } from '../../tool/schemas.ts';
import type { Tool } from '../../tool/tool.ts';
import type { Reply } from '../outcome.ts';
import type { Secrets } from '../secrets/secrets.ts';
import { capBlocks, changeBlock, describeBlock, mediaOf } from './blocks.ts';
import { type ContentBlock, isToolContent } from './content.ts';
import { beginningOf, cutForModel, isLongerThan, textLength } from './cut.ts';
import { cutList } from './cut-list.ts';
import type { Part, Result } from './result.ts';

/** The most characters of a result, beyond what the model read, that are kept for a repeat of its key. */
const MAX_KEPT = 1_000_000;

/** Takes the secrets out of a value. */
type Hide = (value: Json, schema?: Schema) => Json;

type Written = Pick<Reply, 'text' | 'content'>;

export interface Replies {
  /** What the caller and the model are told. */
  reply: Reply;
  /** The call's secrets, and those that the result had. */
  secrets: Secrets;
  /** The reply's text, without secrets. */
  recordedText: string;
  /** The reply for repeats of the key. */
  kept(): Reply;
}

export function repliesOf(result: Result, tool: Tool, known: Secrets, maxLength: number): Replies {
  const { status, parts, returned } = result;
  const data = returned?.data;
  const schema = outputSchemaOf(tool);
  // Media is left alone: base64 has every short text in it somewhere.
  const others = (!returned || returned.parts === parts ? parts : [...parts, ...returned.parts])
    .filter((part) => (part.type === 'data' ? part.data !== data : mediaOf(part) === undefined))
    .map((part) => (part.type === 'data' ? part.data : (part as Json)));
  const inData = known.withFieldsOf(data ?? null, schema);
  const secrets = others.length > 0 ? inData.withFieldsOf(others) : inData;
  const hide = secrets.found ? secrets.hideIn.bind(secrets) : undefined;

  const told = write(parts, maxLength);
  const recorded = hide ? write(parts, maxLength, hide) : told;
  const structured = status === 'ok' && returned?.structured;
  const reply = { status, text: told.text } as Reply;
  if (told.content) reply.content = told.content;
  if (reply.status === 'ok') reply.result = returned?.value;
  if (reply.status === 'ok' && structured) reply.data = data ?? null;

  function kept(): Reply {
    const brief = { status, text: recorded.text } as Reply;
    const value = returned?.value;
    const blocks = isToolContent(value) ? returned?.parts.filter((part) => part.type !== 'data') : undefined;
    if (status !== 'ok' || isLongerThan([data ?? null, blocks ?? null, recorded.content ?? null] as Json, MAX_KEPT))
      return brief;
    const keptData = data === undefined || !hide ? data : hide(data, schema);
    const keptResult = blocks ? { blocks: blocks.map((block) => hideInBlock(block, hide)), data: keptData } : keptData;
    return {
      status,
      text: recorded.text,
      content: recorded.content,
      result: keptResult,
      data: structured ? (keptData ?? null) : undefined,
    };
  }
  return { reply, secrets, recordedText: recorded.text, kept };
}

const textOf = (blocks: readonly ContentBlock[]) =>
  blocks.length === 1 ? describeBlock(blocks[0] as ContentBlock) : blocks.map(describeBlock).join('\n');

const hideInBlock = (block: ContentBlock, hide: Hide | undefined) => (hide ? changeBlock(block, hide) : block);

/** The parts as one text, and as blocks if there is more to them than text. Secrets go before the cut can split one. */
function write(parts: readonly Part[], maxLength: number, hide?: Hide): Written {
  let omitted = 0;
  const blocks = parts.map((part): ContentBlock => {
    if (part.type !== 'data') return hideInBlock(part, hide);
    const beginning = beginningOf(part.data, maxLength);
    if (beginning !== part.data) omitted += textLength(part.data) - textLength(beginning);
    const shown = hide ? hide(beginning, part.schema) : beginning;
    return { type: 'text', text: typeof shown === 'string' ? shown : JSON.stringify(shown) };
  });
  const content = blocks.every(({ type }) => type === 'text') ? undefined : capBlocks(blocks, maxLength);
  // The text, too, says which media were left out.
  const uncut = textOf(content ? capBlocks(blocks, Number.POSITIVE_INFINITY) : blocks);
  const isCut = omitted > 0 || uncut.length > maxLength;
  return (
    (isCut && writeFewerItems(parts, blocks, maxLength, hide)) || {
      text: cutForModel(uncut, maxLength, omitted),
      content,
    }
  );
}

/** The same, if the parts can be made to fit by dropping items from a list in the last of them. */
function writeFewerItems(parts: readonly Part[], blocks: readonly ContentBlock[], maxLength: number, hide?: Hide) {
  const last = parts.at(-1);
  const whole = last?.type === 'data' ? last.data : last?.type === 'text' ? last.text : null;
  const before = blocks.slice(0, -1);
  const cut = cutList(
    whole,
    before.reduce((room, block) => room - describeBlock(block).length - 1, maxLength),
  );
  if (!cut) return undefined;
  const text = JSON.stringify(hide ? hide(cut.value, last?.type === 'data' ? last.schema : undefined) : cut.value);
  const all: ContentBlock[] = [...before, { type: 'text', text: `${text}\n${hide ? hide(cut.note) : cut.note}` }];
  const content = all.every(({ type }) => type === 'text') ? undefined : capBlocks(all, Number.POSITIVE_INFINITY);
  return { text: textOf(content ?? all), content };
}
