import { isObject } from '../schema/json.ts';

/** Fields whose contents belong to a tool and not to the protocol. A `null` inside them means something. */
const TOOL_DATA = new Set([
  'arguments',
  'structuredContent',
  'structured_content',
  'inputSchema',
  'outputSchema',
  'data',
]);
/** Fields in which the protocol itself asks for `null`. */
const NULLABLE = new Set(['ttl', 'ttlMs']);
/** The protocol's own fields nest no deeper. */
const MAX_DEPTH = 8;

/** Programs in Java, Kotlin, Go and Python write `null` for an optional field, for which the SDK refuses a message. */
export function dropNullFields(value: unknown, depth = 0): void {
  if (depth > MAX_DEPTH) return;
  if (Array.isArray(value)) for (const item of value) dropNullFields(item, depth + 1);
  else if (isObject(value)) {
    for (const field in value) {
      const inner = value[field];
      if (inner === null && !NULLABLE.has(field)) delete value[field];
      else if (typeof inner === 'object' && !TOOL_DATA.has(field)) dropNullFields(inner, depth + 1);
    }
  }
}
