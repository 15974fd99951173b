import type { Json } from '../../schema/json.ts';
import { problemsKeepingDigits } from '../../schema/long-integers.ts';
import { replaceRefused } from '../../schema/replace-refused.ts';
import type { Schema } from '../../schema/schema.ts';

/**
 * Many servers write `null` for a field that is not set, whatever their `outputSchema` says. This gives the data without
 * such fields if that is all that it takes to fit, and otherwise the very same data.
 */
export function withoutAbsentNulls(data: Json, schema: Schema): Json {
  const problems = problemsKeepingDigits(schema, data);
  if (problems.length === 0 || problems.some(({ kind }) => kind === 'unreadable')) return data;
  const repaired = replaceRefused(data, schema.rootGroup, (scalar) => scalar ?? undefined) ?? data;
  return problemsKeepingDigits(schema, repaired).length === 0 ? repaired : data;
}
