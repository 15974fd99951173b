import { equal, formatPath, isObject, type Json, type JsonObject, own, put, typeOf } from '../schema/json.ts';
import { parseJson } from '../schema/parse-json.ts';
import type { DecodeTrace } from './decode-trace.ts';

/**
 * Turns values into their wire form and back. Where the two are the same there is no codec.
 * `encode` takes a valid value. `decode` takes anything: what it can't read, it reports or leaves to the validator.
 */
export interface Codec {
  encode(value: Json): Json;
  decode(wire: Json, trace: DecodeTrace): Json;
}

export const encodeWith = (codec: Codec | undefined, value: Json) => (codec ? codec.encode(value) : value);
export const decodeWith = (codec: Codec | undefined, wire: Json, trace: DecodeTrace) =>
  codec ? codec.decode(wire, trace) : wire;

/** The object or array that a model put into a string. It is still in wire form, so it can't wait for the other repairs. */
export function unquoted(wire: Json, trace: DecodeTrace, type?: 'object' | 'array'): Json {
  const parsed = typeof wire === 'string' ? parseJson(wire) : undefined;
  if (!parsed?.ok || (type && typeOf(parsed.value) !== type)) return wire;
  trace.repaired('json-in-string');
  return parsed.value;
}

/** Reports a value of the wrong type. Null is left to the validator, since it may stand for an absent optional field. */
export function mismatch(wire: Json, trace: DecodeTrace, type: 'object' | 'array'): Json {
  if (wire !== null) trace.fault({ kind: 'mismatch', path: [], got: wire, types: [type], values: [] });
  return wire;
}

export const jsonText: Codec = {
  encode: (value) => JSON.stringify(value),
  decode(wire, trace) {
    // A server that doesn't enforce the schema may pass on the value itself.
    if (typeof wire !== 'string') return wire;
    const parsed = parseJson(wire);
    if (parsed.ok) return parsed.value;
    const advice = parsed.detail
      ? '; this string must hold JSON text, in which a plain string has quotes of its own'
      : '';
    const place = parsed.path?.length ? `${formatPath(parsed.path)} in this text is ` : '';
    trace.fault({ kind: 'unreadable', path: [], reason: place + parsed.reason + advice });
    return wire;
  },
};

/** Enum members that go by another name. */
export function aliases(members: readonly [member: Json, alias: string][]): Codec {
  const byAlias = new Map<Json, Json>(members.map(([member, alias]) => [alias, member]));
  const encode = (value: Json) => members.find(([member]) => equal(member, value))?.[1] ?? value;
  return {
    encode,
    decode(wire, trace) {
      trace.toWire = encode;
      return byAlias.has(wire) ? structuredClone(byAlias.get(wire) as Json) : wire;
    },
  };
}

export function list(prefix: readonly (Codec | undefined)[], items: Codec | undefined): Codec {
  const codecAt = (i: number) => (i < prefix.length ? prefix[i] : items);
  return {
    encode: (value) => (value as Json[]).map((item, i) => encodeWith(codecAt(i), item)),
    decode(sent, trace) {
      const wire = unquoted(sent, trace, 'array');
      return Array.isArray(wire) ? wire.map((item, i) => decodeWith(codecAt(i), item, trace.part(i, i))) : wire;
    },
  };
}

/** A map as a list of `{ key, value }`. */
export function pairs(values: Codec | undefined): Codec {
  return {
    encode: (map) =>
      Object.entries(map as JsonObject).map(([key, value]) => ({ key, value: encodeWith(values, value) })),
    decode(sent, trace) {
      const wire = unquoted(sent, trace, 'array');
      if (!Array.isArray(wire)) return mismatch(wire, trace, 'array');
      trace.reshaped = true;
      const map: JsonObject = {};
      wire.forEach((pair, i) => {
        if (
          !isObject(pair) ||
          typeof pair.key !== 'string' ||
          pair.value === undefined ||
          Object.keys(pair).length > 2
        ) {
          trace.fault({
            kind: 'rule',
            path: [i],
            got: pair,
            expected: 'an object with just a string "key" and a "value"',
          });
        } else if (Object.hasOwn(map, pair.key))
          trace.fault({ kind: 'unreadable', path: [i, 'key'], reason: 'this key is given twice' });
        else put(map, pair.key, decodeWith(values, pair.value, trace.part(pair.key, i, 'value')));
      });
      return map;
    },
  };
}

/** A value as the only field of an object. */
export function wrapped(wireKey: string, inner: Codec | undefined): Codec {
  return {
    encode: (value) => ({ [wireKey]: encodeWith(inner, value) }),
    decode(wire, trace) {
      if (!isObject(wire)) return mismatch(wire, trace, 'object');
      for (const key of Object.keys(wire))
        if (key !== wireKey) trace.fault({ kind: 'stray', path: [key], known: [wireKey] });
      const value = own(wire, wireKey);
      if (value !== undefined) return decodeWith(inner, value, trace.unwrap(wireKey));
      trace.unwrap(wireKey).fault({ kind: 'missing', path: [] });
      return {};
    },
  };
}
