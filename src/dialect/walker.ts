import type { JsonObject } from '../schema/json.ts';
import { type Definition, resolve, type Shape, type ShapeInfo, type ShapeOf } from '../schema/shape.ts';
import { joinDescriptions } from '../schema/shape-info.ts';
import { typeSummary } from '../schema/type-summary.ts';
import { type Codec, decodeWith, encodeWith, jsonText } from './codec.ts';
import { withRefAlone, withShapeInfo } from './describe.ts';
import type { Dialect } from './dialect.ts';
import { uniqueName } from './names.ts';
import { rewriteArray } from './rewrite-array.ts';
import { rewriteEnum } from './rewrite-enum.ts';
import { rewriteObject } from './rewrite-object.ts';
import { rewriteUnion, wrap } from './rewrite-union.ts';
import type { Rewrite, RewriteCode, Walk, Wire, WireVersion } from './wire.ts';

const MAX_SUMMARY_LENGTH = 1000;
/** How many shapes may be written a second time, where there is no `$ref` to share them. */
const MAX_REPEATED = 2000;
const MAX_INLINED_ENUM = 10;

export interface Settings {
  dialect: Dialect;
  version: WireVersion;
  maxDepth: number;
  /** The optional properties, counted in the order met, that go out as nullable although the dialect has optionals. */
  nullable: readonly number[];
  /** A definition used at several depths may be cut off differently at each. */
  perDepth: boolean;
  /** What an earlier walk made of the definitions. One that contains itself is needed before it is finished. */
  earlier?: Walker;
}

/** An entry of `$defs`, or the root. */
export interface SharedSchema {
  ref: string;
  depth: number;
  wire?: Wire;
  cut: boolean;
  /** The entries that refer to it, once for each reference. */
  users: SharedSchema[];
}

/** One pass over a shape, making its wire schema and codec. */
export class Walker implements Walk {
  readonly dialect: Dialect;
  readonly version: WireVersion;
  readonly notes: Rewrite[] = [];
  /** Each optional property, with the unions that it would add as a nullable one. */
  readonly optionals: { within: SharedSchema; cost: number }[] = [];
  readonly top: SharedSchema = { ref: '#', depth: 0, cut: false, users: [] };
  readonly shared = new Map<string, SharedSchema>([['#', this.top]]);
  recursive = false;
  /** How many shapes it has written. */
  written = 0;

  readonly #settings: Settings;
  readonly #variants = new Map<Definition, SharedSchema[]>();
  /** The shapes that the walk is inside. One that is being inlined has no entry. */
  readonly #entered = new Map<Shape, SharedSchema | undefined>();
  readonly #inlined = new Set<Definition>();
  readonly #names = new Set<string>();
  #current = this.top;
  #repeating = false;
  #repeated = 0;

  constructor(settings: Settings) {
    this.#settings = settings;
    this.dialect = settings.dialect;
    this.version = settings.version;
  }

  readonly lookup = (ref: string): JsonObject | undefined =>
    this.shared.get(ref)?.wire?.schema ?? this.#settings.earlier?.shared.get(ref)?.wire?.schema;

  root(root: Shape): Wire {
    let shape = root;
    while (shape.kind === 'ref' || (shape.kind === 'union' && shape.branches.length === 1)) {
      shape = withDescriptionOf(shape, shape.kind === 'ref' ? shape.definition.shape : (shape.branches[0] as Shape));
    }
    if (shape.kind === 'object') {
      this.#entered.set(root, this.top);
      this.top.wire = rewriteObject(shape, 0, this);
    } else {
      this.note(shape, 'wrapped', 'The arguments are wrapped in "input", as the root must be one plain object.');
      this.top.wire = wrap('input', this.rewrite(shape, 1));
    }
    return this.top.wire;
  }

  rewrite(shape: Shape, depth: number): Wire {
    this.written++;
    if (this.#repeating) this.#repeated++;
    switch (shape.kind) {
      case 'scalar':
        return withShapeInfo(shape, { schema: { type: shape.type } }, this);
      case 'enum':
        return rewriteEnum(shape, this);
      case 'union':
        return rewriteUnion(shape, depth, this);
      case 'ref':
        return this.#reference(shape, depth);
      case 'never':
        return { schema: { type: 'null' } };
      case 'any':
        if (!this.dialect.closed)
          return withShapeInfo(
            shape,
            { schema: this.dialect.emptySchema ? {} : { description: '(any JSON value)' } },
            this,
          );
        this.note(shape, 'json-text', 'An untyped value is sent as JSON text, as the API needs a type.');
        return withShapeInfo(
          shape,
          {
            schema: { type: 'string', description: `(any${shape.except ? ' other' : ''} value, as JSON text)` },
            codec: jsonText,
          },
          this,
          true,
        );
      default:
        if (depth < this.#settings.maxDepth)
          return shape.kind === 'array' ? rewriteArray(shape, depth, this) : rewriteObject(shape, depth, this);
        this.#current.cut = true;
        return this.#opaque(shape, `It is nested deeper than the API's ${this.dialect.maxDepth} levels`);
    }
  }

  note({ pointer }: Pick<ShapeInfo, 'pointer'>, code: RewriteCode, message: string): void {
    this.notes.push({ pointer, code, message });
  }

  chooseNullable(cost: () => number): boolean {
    if (!this.dialect.optional) return true;
    if (!this.dialect.strict || !this.dialect.requestLimits) return false;
    return this.#settings.nullable.includes(this.optionals.push({ within: this.#current, cost: cost() }) - 1);
  }

  #reference(shape: ShapeOf<'ref'>, depth: number): Wire {
    const { definition } = shape;
    const { dialect } = this;
    const shares = dialect.keywords.includes('$ref');
    const inside = this.#entered.has(definition.shape);
    if (
      inside &&
      (!shares || dialect.recursion === 'none' || (dialect.recursion === 'optional' && requiresItself(definition)))
    ) {
      return this.#opaque(shape, "It contains itself, in a way that the API doesn't take");
    }
    const inlined = this.#inlined.has(definition);
    if (!shares && inlined && this.#repeated > MAX_REPEATED)
      return this.#opaque(shape, 'It is used too often to repeat, and the API has no $ref');
    const isDescribed = shape.description !== undefined || shape.annotations !== undefined;
    if (
      !shares ||
      (definition.merged && !inlined) ||
      (isDescribed && !dialect.describedRefs && isSmall(definition.shape))
    ) {
      return this.#inline(shape, depth);
    }

    const shared = this.#entered.get(definition.shape) ?? this.#share(definition, depth);
    shared.users.push(this.#current);
    this.#current.cut ||= shared.cut;
    const { schema, codec } = withShapeInfo(
      shape,
      { schema: { $ref: shared.ref }, codec: this.#codecOf(shared) },
      this,
    );
    return { schema: withRefAlone(schema, dialect), codec };
  }

  #inline(shape: ShapeOf<'ref'>, depth: number): Wire {
    const { definition } = shape;
    this.note(
      shape,
      'inlined',
      `"${definition.name}" is written out in place of its $ref, which the API doesn't take here.`,
    );
    const repeating = this.#repeating;
    this.#repeating ||= this.#inlined.has(definition);
    this.#inlined.add(definition);
    this.#entered.set(definition.shape, undefined);
    const wire = this.rewrite(withDescriptionOf(shape, definition.shape), depth);
    this.#entered.delete(definition.shape);
    this.#repeating = repeating;
    return wire;
  }

  #share(definition: Definition, depth: number): SharedSchema {
    const variants = this.#variants.get(definition) ?? [];
    const fitting = variants.find(
      (other) => !this.#settings.perDepth || other.depth === depth || (!other.cut && other.depth > depth),
    );
    if (fitting) return fitting;

    const name = uniqueName(definition.name.replace(/[^\w.-]+|^__/g, '_').slice(-64) || 'Part', this.#names);
    const shared: SharedSchema = { ref: `#/$defs/${name}`, depth, cut: false, users: [] };
    this.#variants.set(definition, [...variants, shared]);
    this.shared.set(shared.ref, shared);
    const outer = this.#current;
    this.#current = shared;
    this.#entered.set(definition.shape, shared);
    shared.wire = this.rewrite(definition.shape, depth);
    this.#entered.delete(definition.shape);
    this.#current = outer;
    return shared;
  }

  /** A first walk assumes that an unfinished definition needs no codec. */
  #codecOf(shared: SharedSchema): Codec | undefined {
    if (shared.wire) return shared.wire.codec;
    this.recursive = true;
    const { earlier } = this.#settings;
    const finished = () => (shared.wire ?? earlier?.shared.get(shared.ref)?.wire)?.codec;
    return (
      earlier && {
        encode: (value) => encodeWith(finished(), value),
        decode: (wire, trace) => decodeWith(finished(), wire, trace),
      }
    );
  }

  /** The last resort: the structure is given only in the description. */
  #opaque(shape: Shape, why: string): Wire {
    const { closed, explicitParts } = this.dialect;
    const form = typeSummary(shape, MAX_SUMMARY_LENGTH);
    if (closed) {
      this.note(shape, 'json-text', `${why}, so it is sent as JSON text.`);
      return withShapeInfo(
        shape,
        { schema: { type: 'string', description: `(JSON text of ${form})` }, codec: jsonText },
        this,
        true,
      );
    }
    this.note(shape, 'left-open', `${why}, so its structure is told in the description.`);
    const { kind } = resolve(shape);
    const type: JsonObject = !explicitParts && (kind === 'object' || kind === 'array') ? { type: kind } : {};
    return withShapeInfo(shape, { schema: { ...type, description: `(${form})` } }, this, true);
  }
}

function withDescriptionOf(outer: Shape, inner: Shape): Shape {
  const annotations = (outer.annotations || inner.annotations) && { ...inner.annotations, ...outer.annotations };
  return { ...inner, description: joinDescriptions(outer.description, inner.description), annotations };
}

function isSmall(shape: Shape): boolean {
  return shape.kind === 'scalar' || (shape.kind === 'enum' && shape.values.length <= MAX_INLINED_ENUM);
}

/** Whether it reaches itself without passing an optional property or an array that may be empty. */
function requiresItself(definition: Definition): boolean {
  const reached = new Set([definition.shape]);
  for (const shape of reached) {
    if (shape.kind === 'ref' && shape.definition === definition) return true;
    if (shape.kind === 'ref') reached.add(shape.definition.shape);
    if (shape.kind === 'union') for (const branch of shape.branches) reached.add(branch);
    if (shape.kind === 'object')
      for (const property of shape.properties) if (property.required) reached.add(property.shape);
    if (shape.kind === 'array' && shape.bounds.some(({ keyword, limit }) => keyword === 'minItems' && limit)) {
      for (const item of [...shape.prefix, shape.items]) reached.add(item);
    }
  }
  return false;
}
