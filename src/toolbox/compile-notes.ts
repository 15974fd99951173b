import type { RewriteCode } from '../dialect/wire.ts';
import { checkExamples, schemaOf } from '../tool/schemas.ts';
import type { ToolDefinition } from '../tool/tool.ts';
import type { CompiledTool } from './plan-strictness.ts';

/**
 * Something that the compiler changed, and why.
 *
 * It was rewritten, sent non-strict or set aside.
 */
export interface Note {
  tool: string;
  /** A JSON Pointer into the tool's input schema. */
  pointer: string;
  /**
   * Says what was done, where the API needs it. The rewrites of a schema are these:
   *
   * - `closed`: an object that is silent on other keys got `additionalProperties: false`.
   * - `optional-as-null`: an optional property became required and nullable, and `null` decodes to absent.
   * - `null-spelled`: the same for one that may be `null`, which stays if the list `fields_to_change` names the
   *   field.
   * - `map-as-pairs`: a typed map became a list of `{ key, value }`; beside listed properties, in `other_fields`.
   * - `tuple-as-object`: a tuple became an object with `item_1`, `item_2` and so on, and `more_items`.
   * - `one-of`: `oneOf` became `anyOf`.
   * - `merged`, `inlined`: `allOf`, or `$ref` with other keywords, became one schema.
   * - `wrapped`: a union at the root was put in a field `input`.
   * - `tagged`: branches that would look alike were put in `option_1`, `option_2` and so on.
   * - `described`: a bound, format, pattern, default, `not` or `if` went into the description, and is checked here.
   * - `renamed`: a name, key or enum member that the API refuses was renamed.
   * - `json-text`: an untyped value, a free-form object, or recursion or depth past the API's limit became JSON text.
   * - `left-open`: such recursion or depth became an open value, with its structure in the description.
   */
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
