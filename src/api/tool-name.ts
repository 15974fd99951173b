import type { IsTool } from './turn.ts';

/** Chat templates show tools to a model inside a namespace, and some servers leave that, or a control token, in the name. */
const DECORATION = /^(?:functions?|tools?|default_api)[.:/]|(?::\d+|<\|.*)$/gs;

/** The name of the tool that a model means. A name that fits no tool stays as it is, for the gate to refuse. */
export function toolNameOf(given: string, isTool: IsTool): string {
  if (isTool(given)) return given;
  const bare = given.trim().replace(DECORATION, '');
  return isTool(bare) ? bare : given;
}
