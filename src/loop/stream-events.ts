import type { StreamListener } from '../api/request.ts';
import { ANONYMOUS } from '../gate/caller.ts';
import { isSecretField } from '../gate/secrets/fields.ts';
import { namesField } from '../gate/secrets/json-in-text.ts';
import { readPerson, Secrets } from '../gate/secrets/secrets.ts';
import { isObject, type Json, type Path } from '../schema/json.ts';
import { resolve, type Shape } from '../schema/shape.ts';
import type { CompiledList } from '../tool/compiled-list.ts';
import { schemaOf } from '../tool/schemas.ts';
import type { Caller, ToolDefinition } from '../tool/tool.ts';
import type { Emit } from './events.ts';
import { PartialJson } from './partial-json.ts';

/** Turns one streamed response into events. */
export function streamListener(
  emit: Emit | undefined,
  compiledList: CompiledList,
  turnId: string,
  { caller = ANONYMOUS, hasMasks }: { caller: Caller | undefined; hasMasks: boolean },
): StreamListener {
  const readers = new Map<number, PartialJson>();
  return {
    text(text, isCommentary) {
      if (text) emit?.({ type: 'text', text, ...(isCommentary && { commentary: true }) });
    },
    callStart(index, wireName) {
      if (!emit) return;
      const id = `${turnId}:${index}`;
      const tool = compiledList.find(wireName)?.definition;
      emit({ type: 'call_start', id, tool: tool?.name ?? wireName });
      // A secret may be repeated in a field that streams before it, so a tool that takes one shows no field.
      // Nor can a mask be applied to a text that is not yet whole.
      if (!tool || hasMasks || takesSecret(tool, tool.inputSchema)) return;
      const { shape } = schemaOf(tool);
      const hasMetSecret = secretWatch(tool, caller);
      const reader = new PartialJson((path, value) => {
        if (!hasMetSecret(path, value) && isDeclaredScalar(shape, path)) emit({ type: 'call_delta', id, path, value });
      });
      readers.set(index, reader);
    },
    callText: (index, text) => readers.get(index)?.add(text),
  };
}

function takesSecret(tool: ToolDefinition, schema: Json, name?: string): boolean {
  if (isSecretField(tool, name, isObject(schema) ? [schema] : [])) return true;
  if (typeof schema !== 'object' || schema === null) return false;
  return Object.entries(schema).some(([key, part]) => takesSecret(tool, part, key));
}

/** This much of a secret of the caller's gives it away. */
const SECRET_START = 6;
/** Enough of a text to hold the name of a field, however the pieces were cut. */
const RECENT = 200;

/** Tells, from the first sign of a secret in a call on, that nothing more of the call may be shown. */
function secretWatch(tool: ToolDefinition, caller: Caller): (path: Path, value: Json) => boolean {
  const isSecret = (name: string | number) => isSecretField(tool, String(name));
  const starts = new Secrets().with(readPerson(caller).secrets).spellings.map((each) => each.slice(0, SECRET_START));
  let [met, recent] = [false, ''];
  return (path, value) => {
    recent = recent.slice(-RECENT) + String(value).replace(/\s+/g, ' ');
    met ||= path.some(isSecret) || namesField(recent, isSecret) || starts.some((start) => recent.includes(start));
    return met;
  };
}

function branchesOf(shapes: Shape[]): Shape[] {
  const found = new Set(shapes.map(resolve));
  for (const shape of found)
    if (shape.kind === 'union') for (const branch of shape.branches) found.add(resolve(branch));
  return [...found].filter((shape) => shape.kind !== 'union');
}

/** A stray key, a map or a free-form value could hold a secret under any name, so only declared fields are shown. */
function isDeclaredScalar(root: Shape, path: Path): boolean {
  let shapes = branchesOf([root]);
  for (const step of path) {
    const parts = shapes.flatMap((shape) => {
      if (shape.kind === 'array' && typeof step === 'number') return [shape.prefix[step] ?? shape.items];
      return shape.kind === 'object'
        ? shape.properties.filter(({ key }) => key === step).map((each) => each.shape)
        : [];
    });
    shapes = branchesOf(parts);
  }
  return shapes.length > 0 && shapes.every(({ kind }) => kind === 'scalar' || kind === 'enum');
}
