import { type JsonObject, put } from '../schema/json.ts';
import { admits, type Property, type Shape } from '../schema/shape.ts';
import type { Codec } from './codec.ts';
import { withHints, withRefAlone } from './describe.ts';
import { type Field, fields, type OverflowField } from './fields-codec.ts';
import { unionsAt } from './measure.ts';
import { uniqueName } from './names.ts';
import { withNullMarker } from './null-marker.ts';
import { withBranch } from './union-schema.ts';
import type { Walk, Wire } from './wire.ts';
import { matches } from './wire-match.ts';

/** This name, with no description, measured best. See checks/live/run-tasks.ts. */
const FIELD_LIST = 'fields_to_change';

/** An object on the wire, field by field. */
export class WireObject {
  readonly properties: JsonObject = {};
  readonly required: string[] = [];
  readonly fields: Field[] = [];
  readonly overflows: OverflowField[] = [];
  /**
   * In some field, null would mean both "leave it out" and a real null. The object then starts with a list of the
   * optional fields that the call sets, and that tells the two apart.
   */
  listsFields = false;
  readonly #walk: Walk;

  constructor(walk: Walk) {
    this.#walk = walk;
  }

  addField({ key, shape, required }: Property, wireKey: string, depth: number, hints: string[] = []): void {
    const walk = this.#walk;
    const own = walk.rewrite(shape, depth + 1);
    const nullable =
      !required && walk.chooseNullable(() => unionsAt(asNullable(shape, own, walk).schema) - unionsAt(own.schema));
    const takesNull = !required && walk.version > 1 && admits(shape, null);
    const wire = nullable ? asNullable(shape, own, walk) : own;
    if (nullable && takesNull) {
      this.listsFields = true;
      const message = `Required, for strict mode. Null decodes to absent, unless "${FIELD_LIST}" lists the field.`;
      walk.note(shape, 'null-spelled', message);
    } else if (nullable) {
      walk.note(shape, 'optional-as-null', 'Required and nullable, for strict mode. Null decodes to absent.');
    }
    put(this.properties, wireKey, withRefAlone(withHints(wire.schema, hints), walk.dialect));
    if (required || nullable) this.required.push(wireKey);
    this.fields.push({ key, wireKey, codec: wire.codec, optional: !required, nullable, takesNull });
  }

  addOverflow(overflow: OverflowField, schema: JsonObject): void {
    this.properties[overflow.wireKey] = schema;
    this.required.push(overflow.wireKey);
    this.overflows.push(overflow);
  }

  /** Keeps what the author spelt out, and adds only what the dialect needs. */
  schema(written: JsonObject = {}): JsonObject {
    const { dialect } = this.#walk;
    const listKey = this.#listKey();
    const required = listKey ? [listKey, ...this.required] : this.required;
    const schema: JsonObject = { type: 'object' };
    const explicit = dialect.closed || dialect.explicitParts;
    if (explicit || written.properties || this.fields.length || this.overflows.length)
      schema.properties = listKey ? { [listKey]: this.#listSchema(), ...this.properties } : this.properties;
    const asWritten = dialect.optional && Array.isArray(written.required) ? written.required : undefined;
    if (asWritten?.length === required.length && required.every((key) => asWritten.includes(key)))
      schema.required = [...asWritten];
    else if (required.length || (explicit && !dialect.optional)) schema.required = required;
    if (dialect.closed || (written.additionalProperties === false && !this.overflows.length))
      schema.additionalProperties = false;
    return schema;
  }

  /** With `open`, the object's other keys stay where they are. */
  codec(open?: { codec?: Codec }): Codec {
    return fields(this.fields, this.overflows, { open, listKey: this.#listKey() });
  }

  #listKey(): string | undefined {
    return this.listsFields ? uniqueName(FIELD_LIST, new Set(Object.keys(this.properties))) : undefined;
  }

  /** It offers every optional field. Offered only those that can be null, a model tends to pick one. */
  #listSchema(): JsonObject {
    const names = this.fields.filter(({ optional }) => optional).map(({ wireKey }) => wireKey);
    return { type: 'array', items: { type: 'string', enum: names } };
  }
}

function asNullable(shape: Shape, { schema, codec }: Wire, walk: Walk): Wire {
  const hasNull = (typeof schema.type !== 'string' || schema.type === 'null') && matches(schema, null, walk.lookup);
  const nullable = { schema: hasNull ? schema : withBranch(schema, { type: 'null' }, walk.dialect), codec };
  return walk.version === 1 ? withNullMarker(shape, nullable, walk) : nullable;
}
