// Words that the app shows on a card, and that the server searches.
import type { Needed } from '../gate/approvals/types.ts';
import type { Origin } from '../gate/provenance/types.ts';

export const ERASED = 'The data of this call was erased.';
export const TOOL_IS_OFF = 'This tool is disabled. An approved call runs only once it is enabled again.';

export const tracedInWords = ({ traced }: Origin) => (traced ? 'Traced' : 'Not traced');

export const neededInWords = ({ rule, approvals }: Needed) =>
  `Rule ${rule} still needs ${approvals === 1 ? '1 approval' : `${approvals} approvals`}.`;

/** An amount of a budget, which may be a small fraction. */
export const amountInWords = new Intl.NumberFormat('en', { maximumSignificantDigits: 16 }).format;
