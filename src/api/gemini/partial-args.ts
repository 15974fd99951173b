import { isObject, type Json, type JsonObject, own, put } from '../../schema/json.ts';
import { asText } from '../fields.ts';

const STEP = /\.([^.[]+)|\[(\d+)\]|\[(['"])((?:\\.|(?!\3)[^\\])*)\3\]/gy;

function stepsOf(jsonPath: string): (string | number)[] | undefined {
  const matches = [...jsonPath.slice(1).matchAll(STEP)];
  if (`$${matches.map(([step]) => step).join('')}` !== jsonPath) return undefined;
  return matches.map(
    ([, name, index, , quoted = '']) => name ?? (index ? Number(index) : quoted.replace(/\\(.)/g, '$1')),
  );
}

/**
 * Vertex streams arguments as values at JSON Paths, and a string in pieces. A path that ends in `[]` or `{}` has no
 * value: it closes a list or an object, and is all that is sent of an empty one. Gives false for a piece that fits nowhere.
 */
export function addPartialArg(args: JsonObject, piece: JsonObject): boolean {
  const path = asText(piece.jsonPath);
  const closing = /\.?(\[\]|\{\})$/.exec(path);
  const steps = stepsOf(path.slice(0, closing?.index));
  const hasValue = ['stringValue', 'numberValue', 'boolValue'].some((field) => (piece[field] ?? '') !== '');
  if (!steps || (closing && hasValue)) return false;
  let parent: Json = args;
  for (const [i, step] of steps.entries()) {
    const grow = (before: Json | undefined): Json => {
      if (i < steps.length - 1) return before ?? (typeof steps[i + 1] === 'number' ? [] : {});
      if (closing) return before ?? (closing[1] === '[]' ? [] : {});
      if (typeof piece.stringValue === 'string') return asText(before) + piece.stringValue;
      return piece.numberValue ?? piece.boolValue ?? ('nullValue' in piece ? null : (before ?? ''));
    };
    let child: Json;
    if (Array.isArray(parent) && typeof step === 'number' && step <= parent.length) {
      child = grow(parent[step]);
      parent[step] = child;
    } else if (isObject(parent) && typeof step === 'string') {
      child = grow(own(parent, step));
      put(parent, step, child);
    } else return false;
    parent = child;
  }
  return steps.length > 0 || closing?.[1] === '{}';
}
