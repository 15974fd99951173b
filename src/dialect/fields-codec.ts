import { isObject, type Json, type JsonObject, own, put } from '../schema/json.ts';
import { type Codec, decodeWith, encodeWith, mismatch, unquoted } from './codec.ts';
import type { DecodeTrace } from './decode-trace.ts';
import { NULL_MARKER } from './null-marker.ts';

const LIST_NEEDED = 'give this list of the optional fields that you set, with any that you set to null';

export interface Field {
  key: string;
  wireKey: string;
  codec?: Codec;
  optional: boolean;
  /** On the wire it is required, and null stands for its absence. */
  nullable: boolean;
  /** It is optional, and null is a value that it may have. */
  takesNull: boolean;
}

/** A wire field that holds those other keys of the object that it `takes`. Its codec works on an object of them. */
export interface OverflowField {
  wireKey: string;
  codec: Codec;
  takes(key: string, value: Json): boolean;
}

interface Layout {
  /** The object's other keys stay where they are. Otherwise they go into its holders. */
  open?: { codec?: Codec };
  /** A wire field that lists the optional fields that are set. In one that it doesn't list, null stands for absence. */
  listKey?: string;
}

/** An object. */
export function fields(
  listed: readonly Field[],
  overflows: readonly OverflowField[],
  { open, listKey }: Layout,
): Codec {
  const keys = new Set(listed.map(({ key }) => key));
  const known = [...listed, ...overflows].map(({ wireKey }) => wireKey);
  if (listKey) known.unshift(listKey);
  const wireKeys = new Set(known);
  const optionals = listed.filter(({ optional }) => optional);

  function decodeList(listKey: string, wire: JsonObject, trace: DecodeTrace): Set<Json> {
    const sent = own(wire, listKey) ?? null;
    const place = trace.overflow(listKey);
    if (sent === null) {
      // A server that doesn't enforce the schema lets the list be left out. That matters only where it would decide.
      const unclear = ({ wireKey, takesNull }: Field) =>
        takesNull && (own(wire, wireKey) === null || own(wire, wireKey) === NULL_MARKER);
      if (optionals.some(unclear)) place.fault({ kind: 'unreadable', path: [], reason: LIST_NEEDED });
      return new Set();
    }
    const names = unquoted(sent, place, 'array');
    if (!Array.isArray(names)) {
      mismatch(names, place, 'array');
      return new Set();
    }
    const wrong = names.findIndex((name) => typeof name !== 'string' || !wireKeys.has(name));
    if (wrong >= 0) {
      const values = optionals.map(({ wireKey }) => wireKey);
      place.fault({ kind: 'mismatch', path: [wrong], got: names[wrong], types: [], values });
    }
    return new Set(names);
  }

  function decodeOverflow(
    { wireKey, codec }: OverflowField,
    wire: JsonObject,
    object: JsonObject,
    trace: DecodeTrace,
  ): void {
    const extras = codec.decode(own(wire, wireKey) ?? null, trace.overflow(wireKey));
    if (!isObject(extras)) return;
    for (const [key, value] of Object.entries(extras)) {
      if (!keys.has(key) && !Object.hasOwn(object, key)) put(object, key, value);
      else
        trace.fault({
          kind: 'unreadable',
          path: [wireKey],
          reason: `${JSON.stringify(key)} belongs in its own field, once`,
        });
    }
  }

  return {
    encode(value) {
      const object = value as JsonObject;
      const wire: JsonObject = {};
      if (listKey)
        wire[listKey] = optionals.filter(({ key }) => Object.hasOwn(object, key)).map(({ wireKey }) => wireKey);
      for (const { key, wireKey, codec, nullable } of listed) {
        const part = own(object, key);
        if (part !== undefined) put(wire, wireKey, encodeWith(codec, part));
        else if (nullable) put(wire, wireKey, null);
      }
      const extras = overflows.map((): JsonObject => ({}));
      for (const [key, part] of Object.entries(object)) {
        if (keys.has(key)) continue;
        if (open) put(wire, key, encodeWith(open.codec, part));
        else put(extras[overflows.findIndex(({ takes }) => takes(key, part))] as JsonObject, key, part);
      }
      for (const [i, { wireKey, codec }] of overflows.entries()) wire[wireKey] = codec.encode(extras[i] as JsonObject);
      return wire;
    },

    decode(sent, trace) {
      const wire = unquoted(sent, trace, 'object');
      if (!isObject(wire)) return wire;
      const object: JsonObject = {};
      const set = listKey ? decodeList(listKey, wire, trace) : undefined;
      for (const { key, wireKey, codec, optional, nullable, takesNull } of listed) {
        const part = own(wire, wireKey);
        const place = trace.part(key, wireKey);
        const isSet = optional && set?.has(wireKey);
        if (isSet && part === null && takesNull) put(object, key, null);
        // To read this as "leave it out" would drop a change that the model asked for.
        else if (isSet && (part ?? null) === null)
          place.fault({ kind: 'unreadable', path: [], reason: `give it a value, or take it out of ${listKey}` });
        // The model could have left this field out, so its null may be meant.
        else if (set && part === null && takesNull && !nullable)
          place.fault({
            kind: 'unreadable',
            path: [],
            reason: `leave it out, or add it to ${listKey} to set it to null`,
          });
        else if (part === undefined || (part === null && (set ? optional : nullable)))
          place.reshaped = codec !== undefined;
        else put(object, key, decodeWith(codec, part, place));
      }
      for (const overflow of overflows) decodeOverflow(overflow, wire, object, trace);
      for (const key of Object.keys(wire)) {
        if (wireKeys.has(key)) continue;
        if (open) put(object, key, decodeWith(open.codec, wire[key] as Json, trace.part(key, key)));
        else trace.fault({ kind: 'stray', path: [key], known });
      }
      return object;
    },
  };
}

/** Free-form keys, as the JSON text of an object. */
export function extraKeysAsText(text: Codec): Codec {
  return {
    encode: text.encode,
    decode(wire, trace) {
      const extras = wire === '' ? {} : text.decode(wire, trace);
      if (isObject(extras)) for (const key of Object.keys(extras)) trace.part(key, key);
      else if (extras !== wire || typeof wire !== 'string') mismatch(extras, trace, 'object');
      return extras;
    },
  };
}

/** The items of a tuple from `first` on, as a list. */
export function extraItemsAsList(first: number, items: Codec | undefined): Codec {
  return {
    encode: (extras) => Object.values(extras as JsonObject).map((item) => encodeWith(items, item)),
    decode(sent, trace) {
      const wire = unquoted(sent, trace, 'array');
      if (!Array.isArray(wire)) return mismatch(wire, trace, 'array');
      return Object.fromEntries(wire.map((item, i) => [first + i, decodeWith(items, item, trace.part(first + i, i))]));
    },
  };
}

/** A tuple, through the codec of an object whose keys are its indexes. */
export function tupleCodec(object: Codec): Codec {
  return {
    encode: (tuple) => object.encode({ ...(tuple as unknown as JsonObject) }),
    decode(wire, trace) {
      trace.reshaped = true;
      const byIndex = object.decode(wire, trace);
      if (!isObject(byIndex)) return mismatch(byIndex, trace, 'object');
      if (Object.keys(byIndex).some((key, i) => key !== String(i))) {
        trace.fault({ kind: 'unreadable', path: [], reason: 'an item is left out before one that is given' });
      }
      return Object.values(byIndex);
    },
  };
}
