import { isObject, type Json } from '../schema/json.ts';
import type { ToolText } from '../toolbox/search/tool-text.ts';
import { type ApiDocument, listOr, objectOr, textOr } from './document.ts';
import type { Endpoint } from './endpoint.ts';
import type { Operation } from './operations.ts';

/** A longer summary is a description, and not a second name. */
const MAX_TITLE_LENGTH = 100;

/**
 * What search knows of an operation, with nothing converted. Only the first paragraph of its description counts: the
 * rest is mostly about permissions and paging, and would rank the best-documented operations last.
 */
export function searchTextOf(
  document: ApiDocument,
  operation: Operation,
  description: string,
  endpoint: () => Endpoint,
): ToolText {
  const summary = textOr(operation.fields.summary);
  const title = summary.length <= MAX_TITLE_LENGTH ? summary : '';
  const [parameters, values]: [string[], string[]] = [[], []];
  const add = (name: string, schema: Json | undefined) => {
    parameters.push(name);
    for (const value of listOr(objectOr(schema).enum)) if (typeof value === 'string') values.push(value);
  };
  try {
    for (const { argument, schema } of endpoint().parameters) add(argument, schema);
    for (const { properties } of document.flatten(endpoint().body?.schema)) {
      if (isObject(properties)) for (const name of Object.keys(properties)) add(name, properties[name]);
    }
  } catch {
    // The fault is reported when the tool's schema is read.
  }
  return {
    name: `${operation.info.name} ${title}`,
    description: description.split(/\r?\n\r?\n/, summary ? 2 : 1).join(' '),
    parameters: parameters.join(' '),
    values: values.join(' '),
    details: '',
  };
}
