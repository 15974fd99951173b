import { SEARCH_TOOLS } from '../../gate/deferral.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import { isDeferred } from '../toolbox.ts';
import { LINT_RULES } from './finding.ts';

/** The rules to turn off for a toolbox. A deferred one sends few tools at a time, and adds its own search tool. */
export function rulesOffFor(toolbox: Toolbox | undefined): string[] {
  if (!toolbox || !isDeferred(toolbox)) return [];
  return ['too-many-tools', ...Object.keys(LINT_RULES).map((rule) => `${rule}:${SEARCH_TOOLS}`)];
}
