import { isSecretField } from '../gate/secrets/fields.ts';
import type { Json } from '../schema/json.ts';
import { resolve, type Shape } from '../schema/shape.ts';
import { callSchemaOf } from '../tool/schemas.ts';
import type { Tool } from '../tool/tool.ts';

/** The form for a tool's arguments, the first field being all of them. Fields name each other by index, since a schema may contain itself. */
export type Form = Field[];

export type Field = Control & {
  title?: string;
  description?: string;
  default?: Json;
  /** The schema marks the value as a secret. */
  secret?: boolean;
};

type Control =
  | { kind: 'text' }
  | { kind: 'number'; whole: boolean }
  | { kind: 'choice'; choices: readonly Json[] }
  /** With no `items`, the list ends after its `prefix`. */
  | { kind: 'list'; prefix: number[]; items?: number }
  /** `others` is what an unlisted key may hold. */
  | { kind: 'object'; properties: Property[]; others?: number }
  | { kind: 'union'; branches: number[]; nullable: boolean }
  | { kind: 'json' };

export interface Property {
  key: string;
  field: number;
  required: boolean;
  /** Its name marks it as a secret. */
  secret: boolean;
}

export function formOf(tool: Tool): Form {
  const shapes = new Map<Shape, number>();
  const indexOf = (shape: Shape) => {
    if (!shapes.has(shape)) shapes.set(shape, shapes.size);
    return shapes.get(shape) as number;
  };
  indexOf(callSchemaOf(tool).shape);
  const form: Form = [];
  // The loop also visits the shapes that it adds.
  for (const shape of shapes.keys()) {
    const { title, default: fallback } = { ...resolve(shape).annotations, ...shape.annotations };
    form.push({
      ...controlFor(shape, tool, indexOf),
      title: typeof title === 'string' ? title : undefined,
      description: descriptionOf(shape),
      default: fallback,
      secret: isSecretField(tool, undefined, [shape.written, resolve(shape).written]),
    });
  }
  return form;
}

/** The descriptions of a tool's top-level arguments, by key. */
export function hintsOf(tool: Tool): Record<string, string | undefined> {
  const root = resolve(callSchemaOf(tool).shape);
  return Object.fromEntries(root.kind === 'object' ? root.properties.map((p) => [p.key, descriptionOf(p.shape)]) : []);
}

const descriptionOf = (shape: Shape) => shape.description ?? resolve(shape).description;
const isPossible = (shape: Shape) => resolve(shape).kind !== 'never';

function controlFor(written: Shape, tool: Tool, indexOf: (shape: Shape) => number): Control {
  const choices = choicesOf(written);
  if (choices) return { kind: 'choice', choices };
  const shape = resolve(written);
  switch (shape.kind) {
    case 'scalar':
      return shape.type === 'string' ? { kind: 'text' } : { kind: 'number', whole: shape.type === 'integer' };
    case 'array':
      return {
        kind: 'list',
        prefix: shape.prefix.map(indexOf),
        items: isPossible(shape.items) ? indexOf(shape.items) : undefined,
      };
    case 'object': {
      const [map] = shape.maps.filter((each) => isPossible(each.shape));
      const properties = shape.properties
        .filter((property) => isPossible(property.shape))
        .map(({ key, shape, required }) => ({
          key,
          required,
          field: indexOf(shape),
          secret: isSecretField(tool, key),
        }));
      return { kind: 'object', properties, others: map && indexOf(map.shape) };
    }
    case 'union': {
      const all = branchesOf(shape);
      const branches = all.filter((branch) => !choicesOf(branch)?.every((choice) => choice === null));
      return { kind: 'union', branches: branches.map(indexOf), nullable: branches.length < all.length };
    }
    default:
      return { kind: 'json' };
  }
}

/** Every value that the shape admits, if they can be listed. */
function choicesOf(written: Shape): readonly Json[] | undefined {
  const shape = resolve(written);
  if (shape.kind === 'enum') return shape.values;
  if (shape.kind === 'scalar')
    return shape.type === 'boolean' ? [true, false] : shape.type === 'null' ? [null] : undefined;
  if (shape.kind !== 'union') return undefined;
  const lists = branchesOf(shape).map(choicesOf);
  return lists.every((list) => list !== undefined) ? lists.flat() : undefined;
}

/** The branches of a union and of the unions in it. "Any other value", which a missing `type` allows, is left out. */
function branchesOf(union: Shape): Shape[] {
  const found = new Set([union]);
  for (const shape of found) {
    const resolved = resolve(shape);
    if (resolved.kind === 'union') for (const branch of resolved.branches) found.add(branch);
  }
  return [...found].filter((branch) => {
    const shape = resolve(branch);
    return shape.kind !== 'union' && !(shape.kind === 'any' && shape.except);
  });
}
