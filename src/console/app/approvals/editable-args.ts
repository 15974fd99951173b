import type { Approval } from '../../../gate/approvals/types.ts';
import type { JsonObject } from '../../../schema/json.ts';

/** The arguments that would run, without those that the gate fills in, which an edit must leave out. */
export function editableArgs({ args, editedArgs = args, injected = [] }: Approval): JsonObject {
  return Object.fromEntries(Object.entries(editedArgs).filter(([key]) => !injected.includes(key)));
}
