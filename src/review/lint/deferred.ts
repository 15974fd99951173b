import { CALL_TOOL, SEARCH_TOOLS } from '../../gate/deferral.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import { LINT_RULES } from './finding.ts';

/** The rules to turn off for a toolbox. A deferred one sends few of its tools, and adds one that is not the author's. */
export function rulesOffFor(toolbox: Toolbox | undefined): string[] {
  const envelope = toolbox?.tools().find(({ name }) => name === CALL_TOOL);
  if (!envelope || toolbox?.tools({ all: true }).includes(envelope)) return [];
  return ['too-many-tools', ...Object.keys(LINT_RULES).map((rule) => `${rule}:${SEARCH_TOOLS}`)];
}
