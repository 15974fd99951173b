import type { RewriteCode } from '../dialect/wire.ts';
import { checkExamples, schemaOf } from '../tool/schemas.ts';
import type { ToolDefinition } from '../tool/tool.ts';
import type { CompiledTool } from './plan-strictness.ts';

/** Something that was rewritten, sent non-strict or set aside, and why. */
export interface Note {
  tool: string;
  /** A JSON Pointer into the tool's input schema. */
  pointer: string;
  code: RewriteCode | 'set-aside' | 'not-strict' | 'quirk' | 'keyword-dropped' | 'example-dropped';
  message: string;
}

/** All that differs between a definition and what is sent for it. */
export function notesOn(
  definition: ToolDefinition,
  wireName: string,
  { rewritten, whyNotStrict }: CompiledTool,
): Note[] {
  const { name: tool } = definition;
  const { quirks, ignored } = schemaOf(definition);
  const notes = new Map<string, Note>();
  const note = (code: Note['code'], message: string, pointer = '') =>
    notes.set(pointer + message, { tool, pointer, code, message });

  if (wireName !== tool) note('renamed', `The tool is sent as "${wireName}", as the API doesn't take its name.`);
  if (whyNotStrict) note('not-strict', `Sent non-strict; its calls are still checked here. ${whyNotStrict}`);
  for (const { pointer, message } of quirks) note('quirk', message, pointer);
  for (const [keyword, pointer] of ignored) {
    note('keyword-dropped', `"${keyword}" is left out, as it says nothing of the arguments.`, pointer);
  }
  for (const { code, message, pointer } of rewritten.notes) note(code, message, pointer);
  for (const fault of checkExamples(definition).faults) note('example-dropped', fault);
  return [...notes.values()];
}
