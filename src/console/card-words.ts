// Words that the app shows on a card, and that the server searches.
import type { Approval, Needed } from '../gate/approvals/types.ts';
import type { Origin } from '../gate/provenance/types.ts';
import { equal, own } from '../schema/json.ts';

export const ERASED = 'The data of this call was erased.';
export const TOOL_IS_OFF = 'This tool is disabled. An approved call runs only once it is enabled again.';

export const tracedInWords = ({ traced }: Origin) => (traced ? 'Traced' : 'Not traced');

export const neededInWords = ({ rule, approvals }: Needed) =>
  `Rule ${rule} still needs ${approvals === 1 ? '1 approval' : `${approvals} approvals`}.`;

/** The arguments that an approver has added, changed or removed. */
export const changedFields = ({ args, editedArgs = args }: Approval) =>
  Object.keys({ ...args, ...editedArgs }).filter((key) => !equal(own(args, key), own(editedArgs, key)));

/** An amount of a budget, which may be a small fraction. */
export const amountInWords = new Intl.NumberFormat('en', { maximumSignificantDigits: 16 }).format;
