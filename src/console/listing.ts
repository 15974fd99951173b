import { equal, isObject, type Json, own, pointerTo } from '../schema/json.ts';

/** One line of pretty-printed JSON. */
export interface Line {
  depth: number;
  text: string;
  /** The JSON Pointer, within the schema, of the value that starts here. */
  pointer?: string;
  /** The other side has something else in this place, or nothing. */
  changed: boolean;
}

/** A tool as one JSON document. `schema` is the very object that is inside `document`. */
export interface Side {
  document: Json;
  schema: Json;
  name: string;
  description: string;
}

/** A list of plain values that is no longer than this stays on one line. */
const SHORT_LIST = 48;

interface Place {
  depth: number;
  pointer?: string;
  /** What the other side has here. What an API wraps around the schema is compared with itself, since it is no rewrite. */
  counterpart: Json | undefined;
}

/** Prints one side, and marks where it differs from the other. */
export function listingOf(side: Side, other: Side): Line[] {
  const lines: Line[] = [];

  function print(value: Json, place: Place, label: string, comma: string): void {
    const { depth, pointer, counterpart } =
      value === side.schema ? { ...place, pointer: '', counterpart: other.schema } : place;
    if (fitsOneLine(value)) {
      const text = Array.isArray(value)
        ? `[${value.map((item) => JSON.stringify(item)).join(', ')}]`
        : JSON.stringify(value);
      lines.push({ depth, pointer, text: label + text + comma, changed: !equal(value, counterpart) });
      return;
    }
    const isList = Array.isArray(value);
    const alike = isList ? Array.isArray(counterpart) : isObject(counterpart);
    const parts = Object.entries(value as object).filter(([, part]) => part !== undefined);
    lines.push({ depth, pointer, text: label + (isList ? '[' : '{'), changed: !alike });
    for (const [i, [key, part]] of parts.entries()) {
      const otherText =
        pointer === undefined && (key === 'name' || key === 'description') && part === side[key]
          ? other[key]
          : undefined;
      const inner = {
        depth: depth + 1,
        pointer: pointer === undefined ? undefined : pointerTo(pointer, key),
        counterpart: otherText ?? (alike ? own(counterpart as Record<string, Json>, key) : undefined),
      };
      print(part, inner, isList ? '' : `${JSON.stringify(key)}: `, i < parts.length - 1 ? ',' : '');
    }
    lines.push({ depth, text: (isList ? ']' : '}') + comma, changed: !alike });
  }

  print(side.document, { depth: 0, counterpart: side.document }, '', '');
  return lines;
}

function fitsOneLine(value: Json): boolean {
  if (!Array.isArray(value)) return !isObject(value) || Object.keys(value).length === 0;
  return value.every((item) => typeof item !== 'object' || item === null) && JSON.stringify(value).length <= SHORT_LIST;
}
