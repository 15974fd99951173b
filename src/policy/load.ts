import type { PolicyFile } from '../gate/policy/types.ts';
import { withHelp } from '../schema/help.ts';
import { isObject } from '../schema/json.ts';
import { copyJson } from '../schema/parse-json.ts';
import { readSchema, type Schema } from '../schema/schema.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { PolicyFunctions } from './expression/compile.ts';
import { isBuiltin } from './expression/functions.ts';
import { Expressions } from './expressions.ts';
import { POLICY_SCHEMA } from './schema.ts';
import { readSections } from './sections.ts';
import { checkDocument, fileSource, type Source, valueSource } from './source.ts';

export interface PolicyOptions {
  /**
   * May be called by expressions.
   *
   * Each is given the values in the expression, then the `context`, and may be async.
   */
  functions?: PolicyFunctions;
}

let schema: Schema | undefined;

/**
 * Reads a YAML or JSON policy file.
 *
 * Pass the result as the toolbox's `policy`. A fault is thrown with its file, line and column.
 *
 * Expressions are CEL without unsigned numbers, byte literals or macros with two variables. `callers` sees only
 * `caller`, and `inject` sees no `history`, `writes` or `origins`.
 */
export function loadPolicy(file: string | URL, options: PolicyOptions = {}): PolicyFile {
  return withHelp('policy', () => policyOf(fileSource(file), options));
}

/** Reads a policy that is given as a value. */
export function parsePolicy(value: unknown, options: PolicyOptions = {}): PolicyFile {
  return withHelp('policy', () => {
    const copy = copyJson(value);
    if (!copy.ok || !isObject(copy.value)) {
      throw new TypeError(
        'parsePolicy takes a plain object, such as { version: 1, rules: [] }. For a file, use loadPolicy.',
      );
    }
    return policyOf(valueSource(copy.value, 'The policy'), options);
  });
}

function policyOf(source: Source, options: PolicyOptions): PolicyFile {
  refuseUnknownFields(options, ['functions'], "The policy's second argument");
  const { functions = {} } = options;
  for (const [name, given] of Object.entries(functions)) {
    if (typeof given !== 'function') throw new TypeError(`\`functions.${name}\` must be a function.`);
    if (isBuiltin(name)) throw new TypeError(`CEL has a function "${name}" of its own. Give yours another name.`);
  }
  schema ??= readSchema(POLICY_SCHEMA);
  checkDocument(source, schema);
  const expressions = new Expressions(source, functions);
  return {
    ...readSections(source, expressions),
    functions,
    check: (tools, catalog) => expressions.check(tools, catalog),
  };
}
