// Version 1 of the wire format spelt "set to null" as the string "<null>". Models wrote plain null instead, so it is
// kept only for the saved conversations whose tools were sent that way.
import type { Json, JsonObject } from '../schema/json.ts';
import { admits, type Shape } from '../schema/shape.ts';
import { type Codec, decodeWith, encodeWith } from './codec.ts';
import { withHints } from './describe.ts';
import { withBranch } from './union-schema.ts';
import type { Walk, Wire } from './wire.ts';
import { takesAnyString } from './wire-match.ts';

export const NULL_MARKER = '<null>';

/** Adds the marker to an optional field that may be null. `nullable` is its wire form with a branch for null. */
export function withNullMarker(shape: Shape, nullable: Wire, { dialect, lookup }: Walk): Wire {
  const { schema, codec } = nullable;
  // As JSON text, the author's null is the string "null".
  if (!admits(shape, null) || (codec && codec.encode(null) !== null)) return nullable;

  // A real "<null>" goes out with a backslash, which only a plain string is sure to take.
  const needsPlain = admits(shape, NULL_MARKER) || admits(shape, `\\${NULL_MARKER}`);
  const branch: JsonObject = needsPlain ? { type: 'string' } : { type: 'string', enum: [NULL_MARKER] };
  const complete = takesAnyString(schema, lookup) ? schema : withBranch(schema, branch, dialect);
  return { schema: withHints(complete, [`null omits it; "${NULL_MARKER}" sets null`]), codec: markerCodec(codec) };
}

/** A real string that reads like the marker gets one more backslash in front. */
function markerCodec(inner: Codec | undefined): Codec {
  const needsEscape = (wire: Json): wire is string => typeof wire === 'string' && /^\\*<null>$/.test(wire);
  return {
    encode(value) {
      if (value === null) return NULL_MARKER;
      const wire = encodeWith(inner, value);
      return needsEscape(wire) ? `\\${wire}` : wire;
    },
    decode: (wire, trace) =>
      wire === NULL_MARKER ? null : decodeWith(inner, needsEscape(wire) ? wire.slice(1) : wire, trace),
  };
}
