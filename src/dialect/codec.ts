import { equal, formatPath, isObject, type Json, type JsonObject, own, put, typeOf } from '../schema/json.ts';
import { parseJson } from '../schema/parse-json.ts';
import type { Trail } from './trail.ts';

/**
 * Turns values into their wire form and back. Where the two are the same there is no codec.
 * `encode` takes a valid value. `decode` takes anything: what it can't read, it reports or leaves to the validator.
 */
export interface Codec {
  encode(value: Json): Json;
  decode(wire: Json, trail: Trail): Json;
}

export const encodeWith = (codec: Codec | undefined, value: Json) => (codec ? codec.encode(value) : value);
export const decodeWith = (codec: Codec | undefined, wire: Json, trail: Trail) =>
  codec ? codec.decode(wire, trail) : wire;

/** The object or array that a model put into a string. It is still in wire form, so it can't wait for the other repairs. */
export function unquoted(wire: Json, trail: Trail, type?: 'object' | 'array'): Json {
  const parsed = typeof wire === 'string' ? parseJson(wire) : undefined;
  if (!parsed?.ok || (type && typeOf(parsed.value) !== type)) return wire;
  trail.repaired('json-in-string');
  return parsed.value;
}

/** Null is left to the validator, which may find it an optional field's way of being absent. */
export function mismatch(wire: Json, trail: Trail, type: 'object' | 'array'): Json {
  if (wire !== null) trail.fault({ kind: 'mismatch', path: [], got: wire, types: [type], values: [] });
  return wire;
}

export const jsonText: Codec = {
  encode: (value) => JSON.stringify(value),
  decode(wire, trail) {
    // A server that doesn't enforce the schema may pass on the value itself.
    if (typeof wire !== 'string') return wire;
    const parsed = parseJson(wire);
    if (parsed.ok) return parsed.value;
    const advice = parsed.detail
      ? '; this string must hold JSON text, in which a plain string has quotes of its own'
      : '';
    const place = parsed.path?.length ? `${formatPath(parsed.path)} in this text is ` : '';
    trail.fault({ kind: 'unreadable', path: [], reason: place + parsed.reason + advice });
    return wire;
  },
};

/** Enum members that go by another name. */
export function aliases(members: readonly [member: Json, alias: string][]): Codec {
  const byAlias = new Map<Json, Json>(members.map(([member, alias]) => [alias, member]));
  const encode = (value: Json) => members.find(([member]) => equal(member, value))?.[1] ?? value;
  return {
    encode,
    decode(wire, trail) {
      trail.spell = encode;
      return byAlias.has(wire) ? structuredClone(byAlias.get(wire) as Json) : wire;
    },
  };
}

export function list(prefix: readonly (Codec | undefined)[], items: Codec | undefined): Codec {
  const codecAt = (i: number) => (i < prefix.length ? prefix[i] : items);
  return {
    encode: (value) => (value as Json[]).map((item, i) => encodeWith(codecAt(i), item)),
    decode(sent, trail) {
      const wire = unquoted(sent, trail, 'array');
      return Array.isArray(wire) ? wire.map((item, i) => decodeWith(codecAt(i), item, trail.part(i, i))) : wire;
    },
  };
}

/** A map as a list of `{ key, value }`. */
export function pairs(values: Codec | undefined): Codec {
  return {
    encode: (map) =>
      Object.entries(map as JsonObject).map(([key, value]) => ({ key, value: encodeWith(values, value) })),
    decode(sent, trail) {
      const wire = unquoted(sent, trail, 'array');
      if (!Array.isArray(wire)) return mismatch(wire, trail, 'array');
      trail.reshaped = true;
      const map: JsonObject = {};
      wire.forEach((pair, i) => {
        if (
          !isObject(pair) ||
          typeof pair.key !== 'string' ||
          pair.value === undefined ||
          Object.keys(pair).length > 2
        ) {
          trail.fault({
            kind: 'rule',
            path: [i],
            got: pair,
            expected: 'an object with just a string "key" and a "value"',
          });
        } else if (Object.hasOwn(map, pair.key))
          trail.fault({ kind: 'unreadable', path: [i, 'key'], reason: 'this key is given twice' });
        else put(map, pair.key, decodeWith(values, pair.value, trail.part(pair.key, i, 'value')));
      });
      return map;
    },
  };
}

/** A value as the only field of an object. */
export function wrapped(wireKey: string, inner: Codec | undefined): Codec {
  return {
    encode: (value) => ({ [wireKey]: encodeWith(inner, value) }),
    decode(wire, trail) {
      if (!isObject(wire)) return mismatch(wire, trail, 'object');
      for (const key of Object.keys(wire))
        if (key !== wireKey) trail.fault({ kind: 'stray', path: [key], known: [wireKey] });
      const value = own(wire, wireKey);
      if (value !== undefined) return decodeWith(inner, value, trail.unwrap(wireKey));
      trail.unwrap(wireKey).fault({ kind: 'missing', path: [] });
      return {};
    },
  };
}

/** How the model says null where null itself means "leave it out". */
export const NULL_SPELLING = '<null>';

/** A real string that reads like the spelling gets one more backslash in front. */
export function spelledNull(inner: Codec | undefined): Codec {
  const needsEscape = (wire: Json): wire is string => typeof wire === 'string' && /^\\*<null>$/.test(wire);
  return {
    encode(value) {
      if (value === null) return NULL_SPELLING;
      const wire = encodeWith(inner, value);
      return needsEscape(wire) ? `\\${wire}` : wire;
    },
    decode: (wire, trail) =>
      wire === NULL_SPELLING ? null : decodeWith(inner, needsEscape(wire) ? wire.slice(1) : wire, trail),
  };
}
