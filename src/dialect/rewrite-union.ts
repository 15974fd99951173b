import { type Json, typeOf } from '../schema/json.ts';
import { admits, type Shape, type ShapeOf } from '../schema/shape.ts';
import { type Codec, decodeWith, encodeWith, unquoted, wrapped } from './codec.ts';
import { withShapeInfo } from './describe.ts';
import { unionSchema } from './union-schema.ts';
import type { Walk, Wire } from './wire.ts';
import { distance, type Lookup, overlap } from './wire-match.ts';

/** Comparing every pair grows with the square. Past this many, all branches are taken to look alike. */
const MAX_COMPARED_BRANCHES = 300;

interface Branch extends Wire {
  shape: Shape;
  tagged?: boolean;
}

export function rewriteUnion(shape: ShapeOf<'union'>, depth: number, walk: Walk): Wire {
  const branches: Branch[] = shape.branches.map((branch) => ({ ...walk.rewrite(branch, depth), shape: branch }));
  const unchanged = branches.every(({ codec }) => !codec);
  const typed = branches.slice(0, -1);
  if (
    shape.from === 'untyped' &&
    !walk.dialect.closed &&
    typed.every(({ schema, shape }) => schema.type === shape.kind)
  ) {
    const { type: _, ...untyped } = Object.assign({}, ...typed.map(({ schema }) => schema));
    return withShapeInfo(shape, { schema: untyped, codec: unchanged ? undefined : byType(typed) }, walk);
  }
  if (shape.from === 'oneOf')
    walk.note(shape, 'one-of', 'oneOf is sent as anyOf. That just one branch matches is checked here.');
  if (!unchanged) tagAmbiguousBranches(branches, shape, walk);
  const schema = unionSchema(
    branches.map(({ schema }) => schema),
    walk.dialect,
    shape.from === 'types',
  );
  return withShapeInfo(shape, { schema, codec: unchanged ? undefined : unionCodec(branches, walk.lookup) }, walk);
}

/** An object with `schema` as its one field. */
export function wrap(wireKey: string, { schema, codec }: Wire): Required<Wire> {
  return {
    schema: { type: 'object', properties: { [wireKey]: schema }, required: [wireKey], additionalProperties: false },
    codec: wrapped(wireKey, codec),
  };
}

/** Two branches may look alike only if they decode alike. */
function tagAmbiguousBranches(branches: Branch[], shape: Shape, walk: Walk): void {
  const clash = (a: Branch, b: Branch) =>
    branches.length > MAX_COMPARED_BRANCHES || (a.codec !== b.codec && overlap(a.schema, b.schema, walk.lookup));
  // Rewritten branches first: the plain one then needs no tag. Tagging can make a new clash, with an open object.
  for (let changed = true; changed; ) {
    changed = false;
    for (const branch of [
      ...branches.filter(({ codec }) => codec).reverse(),
      ...branches.filter(({ codec }) => !codec),
    ]) {
      if (branch.tagged || !branches.some((other) => clash(branch, other))) continue;
      const tag = `option_${branches.indexOf(branch) + 1}`;
      Object.assign(branch, wrap(tag, branch), { tagged: true });
      walk.note(shape, 'tagged', `A branch is wrapped in "${tag}", as it would look like another on the wire.`);
      changed = true;
    }
  }
}

function unionCodec(branches: readonly Branch[], lookup: Lookup): Codec {
  const closestTo = (wire: Json) => {
    let [closest, least]: [Branch | undefined, number] = [undefined, Infinity];
    for (const branch of branches) {
      const score = distance(branch.schema, wire, lookup);
      if (score < least) [closest, least] = [branch, score];
      if (!least) break;
    }
    return closest;
  };
  return {
    encode: (value) => encodeWith(branches.find(({ shape }) => admits(shape, value))?.codec, value),
    decode(sent, trace) {
      const branch = closestTo(sent);
      if (branch) return decodeWith(branch.codec, sent, trace);
      const wire = typeof sent === 'string' && /^\s*[{[]/.test(sent) ? unquoted(sent, trace) : sent;
      return decodeWith(closestTo(wire)?.codec, wire, trace);
    },
  };
}

function byType(branches: readonly Branch[]): Codec {
  const codecOf = (value: Json) => branches.find(({ shape }) => shape.kind === typeOf(value))?.codec;
  return {
    encode: (value) => encodeWith(codecOf(value), value),
    decode: (wire, trace) => decodeWith(codecOf(wire), wire, trace),
  };
}
