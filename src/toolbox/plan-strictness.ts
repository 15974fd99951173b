import { overSchemaLimit, RequestBudget } from '../dialect/budget.ts';
import type { Dialect } from '../dialect/dialect.ts';
import { type RewriteOptions, type Rewritten, rewrite } from '../dialect/rewrite.ts';
import { SchemaError } from '../schema/errors.ts';
import { callSchemaOf, schemaOf } from '../tool/schemas.ts';
import type { ToolDefinition } from '../tool/tool.ts';

/** One tool's wire schema, and whether it is sent as strict. */
export interface CompiledTool extends RewriteOptions {
  rewritten: Rewritten;
  strict: boolean;
  whyNotStrict?: string;
}

export type CompileResult = CompiledTool | SchemaError;

export function rewriteTool(definition: ToolDefinition, dialect: Dialect, options: RewriteOptions = {}): CompileResult {
  try {
    return { rewritten: rewrite(callSchemaOf(definition), dialect, options), strict: dialect.strict, ...options };
  } catch (error) {
    if (error instanceof RangeError)
      return new SchemaError('', 'Its references lead too deep to follow. Simplify the schema.');
    if (error instanceof SchemaError) return error;
    throw error;
  }
}

export const nonStrict = (dialect: Dialect): Dialect => ({ ...dialect, ...dialect.nonStrict, strict: false });

/** Makes as many tools strict as the API takes: the preferred ones first, then writes, and of equals those that spend least. */
export function planStrictness(
  definitions: readonly ToolDefinition[],
  dialect: Dialect,
  { prefer = [], maxStrict = Infinity }: { prefer?: readonly string[]; maxStrict?: number },
): Map<ToolDefinition, CompileResult> {
  if (!dialect.strict) return new Map(definitions.map((definition) => [definition, rewriteTool(definition, dialect)]));

  const rank = ({ name, effect }: ToolDefinition) =>
    prefer.includes(name) ? prefer.indexOf(name) : prefer.length + (effect === 'write' ? 0 : 1);
  const budget = dialect.requestLimits && new RequestBudget(dialect.requestLimits);
  const maxTools = Math.min(maxStrict, dialect.requestLimits?.tools ?? Infinity);
  const lenient = nonStrict(dialect);
  const compiledTools = new Map<ToolDefinition, CompileResult>();
  let admitted = 0;

  const strictOrWhyNot = (definition: ToolDefinition): CompileResult | string => {
    if (definition.strict === false) return 'The tool asks for that, with strict: false.';
    if (admitted >= maxTools) return `The request has reached its limit of strict tools (${maxTools}).`;
    const compiled = rewriteTool(definition, dialect);
    if (compiled instanceof SchemaError) return compiled.message;
    return overSchemaLimit(compiled.rewritten, dialect.schemaLimits) ?? budget?.admit(compiled.rewritten) ?? compiled;
  };

  const queue = definitions.map((definition) => ({
    definition,
    rank: rank(definition),
    weight: budget ? estimatedCost(definition) : 0,
  }));
  for (const { definition } of queue.sort((a, b) => a.rank - b.rank || a.weight - b.weight)) {
    const result = strictOrWhyNot(definition);
    const compiled = typeof result === 'string' ? rewriteTool(definition, lenient) : result;
    if (typeof result !== 'string') admitted++;
    else if (!(compiled instanceof SchemaError)) compiled.whyNotStrict = result;
    compiledTools.set(definition, compiled);
  }
  for (const [definition, compiled] of budget ? compiledTools : []) {
    const nullable = compiled instanceof SchemaError ? undefined : budget?.nullableIn(compiled.rewritten);
    if (nullable) compiledTools.set(definition, rewriteTool(definition, dialect, { nullable }));
  }
  return compiledTools;
}

/** A quick guess at what a tool spends of a request's budget. */
function estimatedCost(definition: ToolDefinition): number {
  const { shape } = schemaOf(definition);
  return shape.kind === 'object'
    ? shape.properties.filter(({ required, shape }) => !required || shape.kind === 'union').length
    : 1;
}
