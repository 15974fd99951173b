import type { Json } from '../../schema/json.ts';
import { resolve, type Shape } from '../../schema/shape.ts';
import { schemaOf } from '../../tool/schemas.ts';
import type { ToolDefinition } from '../../tool/tool.ts';
import { descriptionOf, type Field, fieldsOf, isSecret, MAX_FIELDS } from '../fields.ts';

export interface ManifestInput {
  /** Such as `stops[].town`. Empty for a condition on the inputs as a whole. */
  name: string;
  /** What it may hold, in plain words. */
  takes: string;
  /** Not set for the items of a list, or the values of a map. */
  required?: boolean;
  description: string;
  default?: Json;
  /** Its value is kept off the record. */
  secret?: true;
}

const SCALARS = { string: 'text', number: 'a number', integer: 'a whole number', boolean: 'yes or no', null: 'null' };

export function inputsOf(tool: ToolDefinition): ManifestInput[] {
  const fields = fieldsOf(schemaOf(tool).shape);
  const inputs = fields.filter(needsRow).map((field): ManifestInput => {
    const { path, key, required, layers } = field;
    const fallback = layers.find(({ annotations }) => annotations?.default !== undefined)?.annotations?.default;
    return {
      name: path,
      takes: takes(field),
      ...(key !== undefined && { required }),
      description: descriptionOf(field),
      ...(fallback !== undefined && { default: fallback }),
      ...(isSecret(tool, field) && { secret: true }),
    };
  });
  if (fields.length >= MAX_FIELDS)
    inputs.push({ name: '', takes: 'more inputs than are listed here', description: '' });
  return [...new Map(inputs.map((input) => [JSON.stringify(input), input])).values()];
}

const hasLimits = ({ bounds, rules }: Shape) => bounds.length + rules.length > 0;

/** An object that is no property says nothing that the rows of its own properties don't. */
function needsRow(field: Field): boolean {
  const { key, layers, shape, parent } = field;
  if (key !== undefined || layers.some(hasLimits)) return true;
  if (!parent) return resolve(shape).kind === 'union';
  return resolve(shape).kind !== 'object' || descriptionOf(field) !== '';
}

function takes({ layers }: Field): string {
  const forms = layers.flatMap((layer) => {
    const limits = [...layer.bounds, ...layer.rules].map(({ text }) => text).join('; ');
    const form = formInWords(layer);
    return form ? `${form}${limits && ` (${limits})`}` : [];
  });
  return [...new Set(forms)].join(', or ');
}

function formInWords(shape: Shape): string | undefined {
  switch (shape.kind) {
    case 'any':
      return shape.except ? 'any other kind of value' : 'anything';
    case 'scalar':
      return SCALARS[shape.type];
    case 'enum':
      return `${shape.values.length > 1 ? 'one of ' : ''}${shape.values.map((value) => JSON.stringify(value)).join(', ')}`;
    case 'array':
      return 'a list';
    case 'object': {
      const keys = shape.properties.map(({ key }) => key).join(', ');
      if (!shape.maps.length) return keys ? `the fields ${keys}` : 'no fields';
      return keys ? `the fields ${keys} and others` : 'fields of any name';
    }
    default:
      return undefined;
  }
}
