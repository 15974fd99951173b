import type { StreamListener } from '../api/request.ts';
import { isSecretName, marksSecrets } from '../gate/secrets.ts';
import type { Json, Path } from '../schema/json.ts';
import { resolve, type Shape } from '../schema/shape.ts';
import type { CompiledList } from '../tool/compiled-list.ts';
import { schemaOf } from '../tool/schemas.ts';
import type { ToolDefinition } from '../tool/tool.ts';
import type { Emit } from './events.ts';
import { PartialJson } from './partial-json.ts';

/** Turns one streamed response into events. */
export function streamListener(emit: Emit | undefined, compiledList: CompiledList, turnId: string): StreamListener {
  const readers = new Map<number, PartialJson>();
  return {
    text(text) {
      if (text) emit?.({ type: 'text', text });
    },
    callStart(index, wireName) {
      if (!emit) return;
      const id = `${turnId}:${index}`;
      const tool = compiledList.find(wireName)?.definition;
      emit({ type: 'call_start', id, tool: tool?.name ?? wireName });
      // A secret may be echoed in a field that streams before it, so a tool that takes one shows no field.
      if (!tool || marksSecrets(tool) || namesSecret(tool, tool.inputSchema)) return;
      const { shape } = schemaOf(tool);
      const reader = new PartialJson((path, value) => {
        if (isDeclaredScalar(shape, path)) emit({ type: 'call_delta', id, path, value });
      });
      readers.set(index, reader);
    },
    callText: (index, text) => readers.get(index)?.add(text),
  };
}

function namesSecret(tool: ToolDefinition, schema: Json): boolean {
  if (typeof schema !== 'object' || schema === null) return false;
  return Object.entries(schema).some(([key, part]) => isSecretName(tool, key) || namesSecret(tool, part));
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
