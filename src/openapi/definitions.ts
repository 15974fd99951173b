import type { JsonObject } from '../schema/json.ts';
import { definitionFault } from '../tool/schemas.ts';
import type { SetAside, ToolDefinition } from '../tool/tool.ts';
import { ownTexts } from '../toolbox/search/tool-text.ts';
import { OperationCheck } from './check-operation.ts';
import { SchemaConverter } from './convert-schema.ts';
import { type ApiDocument, OperationError, textOr } from './document.ts';
import { type Endpoint, readEndpoint } from './endpoint.ts';
import { inputSchemaOf } from './input-schema.ts';
import { isBodiless, listOperations, type Operation, type OperationFilter, readFilter } from './operations.ts';
import { credentialsOf, type IsCredential } from './parameters.ts';
import { searchTextOf } from './search-text.ts';

export interface DefinitionOptions {
  /** Selects operations (default all). */
  include?: OperationFilter;
  /**
   * Marks reads besides GET and HEAD.
   *
   * All other operations are writes.
   */
  reads?: OperationFilter;
  /**
   * Precedes each name.
   *
   * It keeps the tools of two documents apart, and is at most 24 letters, digits, `_` or `-`.
   */
  prefix?: string;
}

export interface OperationDefinition {
  definition: ToolDefinition;
  operation: Operation;
  /** Read on first use. It throws only where `inputSchema` refuses every call. */
  endpoint(): Endpoint;
}

/**
 * A definition for each operation. Its `inputSchema` is converted when it is first read. If it then proves unusable,
 * it is added to `setAside`, and `onSetAside` is called. The parameters that `isPreset` names are not offered.
 */
export function readDefinitions(
  document: ApiDocument,
  { include, reads = [], prefix = '', isPreset }: DefinitionOptions & { isPreset?: IsCredential } = {},
  onSetAside?: (definition: ToolDefinition) => void,
): { definitions: OperationDefinition[]; setAside: SetAside[]; isCredential: IsCredential } {
  if (typeof prefix !== 'string' || !/^[\w-]{0,24}$/.test(prefix)) {
    throw new TypeError("`prefix` must be at most 24 letters, digits, _ or -, such as 'github_'.");
  }
  const { operations, setAside } = listOperations(document, prefix);
  const isIncluded = include === undefined ? () => true : readFilter(include, 'include', operations);
  const isRead = readFilter(reads, 'reads', operations);
  const isCredential = credentialsOf(document);
  const isWithheld: IsCredential = (location, name) => isCredential(location, name) || !!isPreset?.(location, name);
  const checks = new OperationCheck(document);
  const converter = new SchemaConverter(document);
  const putAside = ({ info }: Operation, error: unknown) => {
    if (!(error instanceof OperationError)) throw error;
    setAside.push({ name: info.name, reason: `${info.method} ${info.path} can't be used. ${error.message}` });
  };

  function define(operation: Operation): OperationDefinition {
    const { info } = operation;
    checks.check(operation);
    let read: Endpoint | undefined;
    const endpoint = () => (read ??= readEndpoint(document, operation, isWithheld));
    const effect = isBodiless(info.method) || isRead(info) ? 'read' : 'write';
    let schema: JsonObject | undefined;
    const definition: ToolDefinition = {
      name: info.name,
      description: descriptionOf(operation),
      effect,
      httpOperation: `${info.method} ${info.path}`,
      get inputSchema() {
        if (schema) return schema;
        try {
          // It is assigned before it is checked, because the check reads it from here.
          schema = inputSchemaOf(document, endpoint(), converter);
          const fault = definitionFault(definition);
          if (fault) throw new OperationError(`${fault.pointer && `At ${fault.pointer}: `}${fault.message}`);
        } catch (error) {
          schema = refusingSchema();
          putAside(operation, error);
          onSetAside?.(definition);
        }
        return schema;
      },
    };
    ownTexts.set(definition, () => searchTextOf(document, operation, definition.description, endpoint));
    return { definition, operation, endpoint };
  }

  const definitions: OperationDefinition[] = [];
  for (const operation of operations.filter(({ info }) => isIncluded(info))) {
    try {
      definitions.push(define(operation));
    } catch (error) {
      putAside(operation, error);
    }
  }
  return { definitions, setAside, isCredential };
}

/** For whoever still holds a tool that was set aside. It can be read, and no call passes it. */
function refusingSchema(): JsonObject {
  return {
    type: 'object',
    description: "This tool can't be used, because the API's description of it is faulty. Do not call it.",
    not: { type: 'object' },
  };
}

function descriptionOf({ fields, pathItem, info }: Operation): string {
  const [summary, details] = [textOr(fields.summary), textOr(fields.description)];
  const own = details.startsWith(summary) ? details : `${summary}\n\n${details}`.trim();
  const text = own || textOr(pathItem.summary ?? pathItem.description) || `${info.method} ${info.path}`;
  return fields.deprecated === true ? `Deprecated. ${text}` : text;
}
