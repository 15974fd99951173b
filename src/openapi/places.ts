import { isObject, type Path, pointerSteps, valueAt } from '../schema/json.ts';
import type { OperationDefinition } from './definitions.ts';
import { type ApiDocument, listOr } from './document.ts';
import { BODY_ARGUMENT } from './parameters.ts';

/** Where a part of a tool's definition comes from in the document, as nearly as that can be told. */
export function placeOf(document: ApiDocument, source: OperationDefinition, pointer: string): Path {
  const { place, fields } = source.operation;
  const endpoint = source.endpoint();
  const [field, keyword, name = '', ...steps] = pointerSteps(pointer);
  if (field === 'name') return [...place, 'operationId'];
  if (field === 'description') return [...place, fields.description ? 'description' : 'summary'];
  if (keyword === '$defs' && Object.hasOwn(document.schemas, name)) {
    return [...pointerSteps(document.schemasPointer), name, ...steps];
  }
  if (keyword !== 'properties') return place;
  if (name === BODY_ARGUMENT && endpoint.body) {
    if (document.isSwagger) return [...place, 'parameters'];
    const body = followed(document, [...place, 'requestBody']);
    return [...followed(document, [...body, 'content', endpoint.body.mediaType, 'schema']), ...steps];
  }
  const parameter = endpoint.parameters.find(({ argument }) => argument === name);
  for (const owner of [place, place.slice(0, 2)]) {
    const index = listOr(valueAt(document.root, [...owner, 'parameters']))
      .map((entry) => document.follow(entry))
      .findIndex((each) => each.name === parameter?.name && each.in === parameter?.location);
    if (index >= 0) return followed(document, [...owner, 'parameters', index]);
  }
  return place;
}

/** The place itself, or the target of a reference that stands there. */
function followed({ root }: ApiDocument, place: Path): Path {
  const value = valueAt(root, place);
  const reference = isObject(value) ? value.$ref : undefined;
  return typeof reference === 'string' && reference.startsWith('#/') ? pointerSteps(reference) : place;
}
