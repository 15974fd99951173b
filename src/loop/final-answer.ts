import type { Answered, Call, Reply } from '../api/turn.ts';
import { formatPath, type Json } from '../schema/json.ts';
import { defineTool, type SchemaInput } from '../tool/define-tool.ts';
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

const tools = new WeakMap<SchemaInput, { tool: Tool; lists: WeakMap<readonly Tool[], Tool[]> }>();

/** A toolbox's list and the tool for the final answer: the same array each time, so that it is compiled once. */
export function withFinalAnswer(list: readonly Tool[], output: SchemaInput): readonly Tool[] {
  const { tool, lists } = cached(tools, output, () => ({
    tool: defineTool({ name: FINAL_ANSWER, description: DESCRIPTION, effect: 'read', inputSchema: output, run() {} }),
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

/** Replies to the final answers among a turn's calls, and gives the output if one was accepted. */
export async function takeAnswer(
  list: ToolList,
  calls: (Call & Partial<Answered>)[],
): Promise<{ output: unknown; answer: Json } | undefined> {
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
