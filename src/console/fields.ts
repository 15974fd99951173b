import { isSecretField } from '../gate/secrets/fields.ts';
import type { Json } from '../schema/json.ts';
import { resolve, type Shape } from '../schema/shape.ts';
import { schemaOf } from '../tool/schemas.ts';
import type { Tool } from '../tool/tool.ts';

/** One argument of a tool, as a form shows it. */
export interface Field {
  key: string;
  description?: string;
  required: boolean;
  secret: boolean;
  /** What has no plainer form is typed as JSON. */
  kind: 'text' | 'number' | 'choice' | 'json';
  choices?: readonly Json[];
}

/** The form for a tool's arguments; `undefined` if they are not a list of named fields. */
export function fieldsOf(tool: Tool): Field[] | undefined {
  const schema = schemaOf(tool);
  const root = resolve(schema.shape);
  if (root.kind !== 'object' || root.maps.length > 0) return undefined;
  return root.properties.map(({ key, shape, required }) => ({
    key,
    required,
    description: shape.description ?? resolve(shape).description,
    secret: isSecretField(tool, key, [shape.written, resolve(shape).written]),
    ...inputFor(resolve(shape)),
  }));
}

function inputFor(shape: Shape): Pick<Field, 'kind' | 'choices'> {
  if (shape.kind === 'enum') return { kind: 'choice', choices: shape.values };
  if (shape.kind !== 'scalar' || shape.type === 'null') return { kind: 'json' };
  if (shape.type === 'boolean') return { kind: 'choice', choices: [true, false] };
  return { kind: shape.type === 'string' ? 'text' : 'number' };
}
