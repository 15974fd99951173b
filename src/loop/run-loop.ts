import { withHelpOnMisuse } from '../schema/help.ts';
import type { SchemaInput } from '../tool/schema-types.ts';
import { gateOf } from '../toolbox/types.ts';
import type { OutputOf } from './final-answer.ts';
import { checkOptions } from './options.ts';
import { Run } from './run.ts';
import { runStored } from './stored.ts';
import type { LoopOptions, LoopResult } from './types.ts';

/**
 * Runs a model and its calls until it is done or must stop.
 *
 * Misuse throws a `TypeError` before anything happens; any later failure throws a `LoopError`.
 */
export function runLoop<const Output extends SchemaInput | undefined = undefined>(
  options: LoopOptions<Output>,
): Promise<LoopResult<Output extends undefined ? undefined : OutputOf<Output>>> {
  return withHelpOnMisuse('loop', async () => {
    gateOf(options.toolbox);
    checkOptions(options);
    return (options.stored ? runStored(options) : new Run(options).toEnd()) as never;
  });
}
