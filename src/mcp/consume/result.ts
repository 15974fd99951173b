import type { CallToolResult } from '@modelcontextprotocol/client';
import { describeBlock, repeatData } from '../../gate/results/blocks.ts';
import { type ContentBlock, ToolError, toolContent } from '../../gate/results/content.ts';
import { isObject, type Json } from '../../schema/json.ts';
import { parseKeepingDigits, problemsKeepingDigits } from '../../schema/long-integers.ts';
import { outputSchemaOf } from '../../tool/schemas.ts';
import type { ToolDefinition } from '../../tool/tool.ts';
import { STATUS_KEY } from '../common.ts';
import { withoutAbsentNulls } from './absent-nulls.ts';
import { describeQuestions } from './questions.ts';
import type { CallState } from './send-call.ts';

/** A toolcrib server says how each call ended. After these it did not run, or its tool said that nothing changed. */
const NOT_APPLIED: unknown[] = [
  'failed',
  'invalid',
  'denied',
  'rate_limited',
  'pending',
  'rejected',
  'expired',
  'not_run',
  'unknown_tool',
];

/** A server's result as a handler's. */
export function resultOf(
  result: CallToolResult,
  definition: ToolDefinition,
  { questions, isTask }: CallState,
): unknown {
  const blocks = result.content as ContentBlock[];
  const note = describeQuestions(questions);
  if (result.isError) {
    const reason = blocks.map(describeBlock).join('\n') || JSON.stringify(result.structuredContent);
    const status = result._meta?.[STATUS_KEY];
    // The SDKs turn any exception into `isError`, also one that comes after the work is done. But a tool
    // that asks for its user's consent does so before its work.
    const stopped = status === undefined ? questions.some(Boolean) && !isTask : NOT_APPLIED.includes(status);
    throw new ToolError([reason, note].filter(Boolean).join('\n'), { mayHaveApplied: !stopped });
  }
  const given = (result.structuredContent as Json | undefined) ?? dataInText(blocks, definition);
  const schema = outputSchemaOf(definition);
  const data = schema && given !== undefined ? withoutAbsentNulls(given, schema) : given;
  if (data !== given) {
    // The model would otherwise read the data twice: as it was sent, and as it is now.
    const copy = blocks.findIndex((block) => repeatData([block], given));
    if (copy >= 0) blocks[copy] = { type: 'text', text: JSON.stringify(data) };
  }
  if (note) blocks.push({ type: 'text', text: note });
  const [only] = blocks;
  const plain = data === undefined && blocks.length === 1 && only?.type === 'text';
  return plain ? only.text : toolContent(blocks, data);
}

/** Some servers declare an `outputSchema`, and send the JSON only as text. */
function dataInText(blocks: readonly ContentBlock[], definition: ToolDefinition): Json | undefined {
  const schema = outputSchemaOf(definition);
  if (!schema) return undefined;
  const values = blocks.flatMap((block): Json[] => {
    try {
      return block.type === 'text' ? [parseKeepingDigits(block.text)] : [];
    } catch {
      return [];
    }
  });
  // Of several, any could be meant. An object that doesn't fit is kept, so that the gate can say what is wrong with it.
  const [value] = values;
  if (value === undefined || values.length > 1) return undefined;
  return isObject(value) || problemsKeepingDigits(schema, value).length === 0 ? value : undefined;
}
