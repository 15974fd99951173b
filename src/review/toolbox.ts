// What a review has to know of a toolbox beyond its definitions.
import { SEARCH_TOOLS } from '../gate/deferral.ts';
import { hides } from '../gate/policy/rules.ts';
import type { Tool } from '../tool/tool.ts';
import type { Toolbox } from '../toolbox/types.ts';

/** Whether a model must search for the tools that are not always loaded. */
export function isDeferred(toolbox: Toolbox): boolean {
  return toolbox.gate.deferred;
}

/** The author's tools that a model is sent, or can find by search. */
export function reachableTools(toolbox: Toolbox): readonly Tool[] {
  if (!isDeferred(toolbox)) return toolbox.tools();
  const isHidden = (name: string) => toolbox.policyOf(name).rules.some((rule) => hides(rule, undefined));
  return toolbox.tools({ all: true }).filter(({ name }) => name !== SEARCH_TOOLS && !isHidden(name));
}
