import { TooCostly } from './errors.ts';
import type { Json } from './json.ts';
import { NONE } from './node.ts';
import { addProblems, type Problem } from './problem.ts';
import type { Schema } from './schema.ts';
import { straysIn } from './strays.ts';
import { Validation } from './validation.ts';

/** All that is wrong with a value. For arguments, that includes stray keys. */
export function problemsOf(schema: Schema, value: Json): readonly Problem[] {
  const run = new Validation(value);
  try {
    const problems = run.check(schema.root, value);
    return schema.role === 'result' ? problems : addProblems(problems, straysIn(value, schema.rootGroup, NONE, run));
  } catch (error) {
    if (!(error instanceof TooCostly || error instanceof RangeError)) throw error;
    return [{ kind: 'unreadable', path: NONE, reason: 'too large or complex to check; send something simpler' }];
  }
}
