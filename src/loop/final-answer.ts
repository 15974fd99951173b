import { asObject, asObjects } from '../api/fields.ts';
import type { Answered, Call, Reply } from '../api/turn.ts';
import type { FromSchema } from '../schema/infer.ts';
import { formatPath, type Json, type JsonObject } from '../schema/json.ts';
import { typeNamed } from '../schema/type-names.ts';
import { defineTool } from '../tool/define-tool.ts';
import { isStandardSchema, jsonSchemaOf, parserOf } from '../tool/libraries/standard-schema.ts';
import type { ArgsOf, SchemaInput } from '../tool/schema-types.ts';
import { expandShorthand } from '../tool/shorthand.ts';
import type { Tool } from '../tool/tool.ts';
import { cached } from '../toolbox/compile-cache.ts';
import type { ToolList } from './tool-list.ts';

/** The final answer is a tool like any other to the compiler and the model, but it never goes to the gate. */
export const FINAL_ANSWER = 'final_answer';

export const ASK_FOR_ANSWER = `Give your final answer by calling ${FINAL_ANSWER}.`;

const DESCRIPTION =
  'Give your final answer, which ends the conversation. Call this alone, when you need no other tool.';
const NOT_ALONE: Reply = {
  text: `Not accepted. Read the other results first, then call ${FINAL_ANSWER} alone.`,
  isError: true,
};

/** The type of the answer that an `output` schema gives. */
export type OutputOf<S> = S extends { '~standard': unknown }
  ? ArgsOf<S>
  : IsBare<S> extends true
    ? FromSchema<S>
    : ArgsOf<S>;

type ScalarKeyword = 'type' | 'description' | 'format' | 'pattern' | `${'min' | 'max'}${'imum' | 'Length'}`;

/** Tells the schema of a list or a scalar from the shorthand for an object with a field called `type`. */
type IsBare<S> = S extends { type: 'array'; items: object } | { enum: readonly unknown[] }
  ? true
  : S extends { type: string }
    ? keyof S extends ScalarKeyword
      ? true
      : false
    : false;

type Accepted = { output: unknown /** As the model wrote it. */; answer: Json };

function describesObject({ type, anyOf, oneOf, ...rest }: JsonObject): boolean {
  if (type !== undefined) return typeNamed(type) === 'object';
  return !('enum' in rest || 'const' in rest) && asObjects(anyOf ?? oneOf).every(describesObject);
}

const wrapped = new WeakSet<Tool>();

/** Arguments are always an object, so a list or a scalar is asked for as the one field `answer`. */
function answerTool(output: SchemaInput): Tool {
  const base = { name: FINAL_ANSWER, description: DESCRIPTION, effect: 'read', run() {} } as const;
  const json = isStandardSchema(output) ? jsonSchemaOf(output, 'input') : expandShorthand(output as JsonObject);
  if (describesObject(json)) return defineTool({ ...base, inputSchema: output });
  const { $schema, ...rest } = json;
  // A library's schema has no `$schema`, and is not copied, as what its parse checks is known by its identity.
  const inner = $schema ? rest : json;
  // With an id of its own, the schema stays the root of its references.
  const answer = JSON.stringify(inner).includes('"$ref"') ? { $id: 'answer', ...inner } : inner;
  const inputSchema = { ...($schema && { $schema }), type: 'object', properties: { answer }, required: ['answer'] };
  const parseAnswer = isStandardSchema(output)
    ? parserOf(output, json)
    : (value: Json) => ({ ok: true as const, value });
  const own: Pick<Tool, 'parse'> = { parse: (args) => parseAnswer(asObject(args).answer ?? null) };
  const tool: Tool = defineTool({ ...base, inputSchema, ...own });
  wrapped.add(tool);
  return tool;
}

const tools = new WeakMap<SchemaInput, { tool: Tool; lists: WeakMap<readonly Tool[], Tool[]> }>();

/** A toolbox's list and the tool for the final answer: the same array each time, so that it is compiled once. */
export function withFinalAnswer(list: readonly Tool[], output: SchemaInput): readonly Tool[] {
  const { tool, lists } = cached(tools, output, () => ({
    tool: answerTool(output),
    lists: new WeakMap(),
  }));
  return cached(lists, list, () => {
    if (!list.some(({ name }) => name === FINAL_ANSWER)) return [...list, tool];
    throw new TypeError(`output needs the tool name "${FINAL_ANSWER}". Rename the toolbox's tool.`);
  });
}

/** Throws unless the model has been told of this very schema. */
export function checkFinalAnswer(list: ToolList): void {
  if (list.compiled.find(FINAL_ANSWER) && !list.stale.has(FINAL_ANSWER)) return;
  const note = list.compiled.notes.find(({ tool, code }) => tool === FINAL_ANSWER && code === 'set-aside');
  throw new TypeError(
    note
      ? `output can't be used: ${note.message}`
      : 'A conversation keeps the output schema that it began with. Pass the same one, or start anew.',
  );
}

/** Decodes and validates an answer, with the Standard Schema's own parse if there is one. */
export async function readAnswer(list: ToolList, answer: Json): Promise<{ output: unknown } | { error: string }> {
  const decoded = list.compiled.decode({ name: FINAL_ANSWER, arguments: answer });
  if (!decoded.ok) return { error: decoded.error };
  const tool = list.compiled.find(FINAL_ANSWER)?.definition as Tool;
  const parsed = (await tool.parse?.(decoded.args)) ?? { ok: true, value: decoded.args };
  if (parsed.ok) return { output: parsed.value };
  const lines = parsed.issues.map(({ path, message }) => `- ${formatPath(path) || 'answer'}: ${message}`);
  return { error: `Correct these and call ${FINAL_ANSWER} again:\n${lines.join('\n')}` };
}

/** Reads a reply in text as the tool's arguments, or else as the list or scalar itself. */
export async function readTextAnswer(list: ToolList, text: string): Promise<Accepted | undefined> {
  const bare = wrapped.has(list.compiled.find(FINAL_ANSWER)?.definition as Tool) ? [{ answer: text.trim() }] : [];
  for (const answer of text.trim() ? [text, ...bare] : []) {
    const read = await readAnswer(list, answer);
    if ('output' in read) return { ...read, answer };
  }
  return undefined;
}

/** Replies to the final answers among a turn's calls, and gives the output if one was accepted. */
export async function takeAnswer(list: ToolList, calls: (Call & Partial<Answered>)[]): Promise<Accepted | undefined> {
  for (const call of calls) {
    if (call.name !== FINAL_ANSWER) continue;
    if (calls.length > 1) {
      call.reply = NOT_ALONE;
      continue;
    }
    const read = await readAnswer(list, call.arguments);
    call.reply = 'error' in read ? { text: read.error, isError: true } : { text: 'Accepted.', isError: false };
    if ('output' in read) return { ...read, answer: call.arguments };
  }
  return undefined;
}
