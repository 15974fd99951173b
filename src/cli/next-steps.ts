import type { Approval } from '../gate/approvals/types.ts';
import type { Pending } from '../gate/outcome.ts';
import { visibleLine } from '../schema/visible-text.ts';
import type { Session } from './session.ts';

/** A call in full, for the person who must decide on it. */
export function describePending({ tool, args, rule, summary }: Pending): string {
  return visibleLine(`${tool}(${JSON.stringify(args)}) needs approval (rule: ${rule}).${summary ? ` ${summary}` : ''}`);
}

/** What waits, and the commands that decide it. */
export function howToDecide(pending: Pending, session: Session): string[] {
  return [
    describePending(pending),
    `  ${commandLine(['approvals', 'approve', pending.approvalId], session)}`,
    `  ${commandLine(['approvals', 'reject', pending.approvalId], session)}`,
  ];
}

/** A command on the same config, ready to paste into a POSIX shell. */
export function commandLine(words: string[], { configOption }: { configOption?: string }): string {
  return ['toolcrib', ...words, ...(configOption ? ['--config', configOption] : [])].map(quote).join(' ');
}

function quote(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function stillNeeded({ waitsFor = [] }: Approval): string {
  return `It still needs ${waitsFor.map(({ rule, approvals }) => `${approvals} more under "${rule}"`).join(', and ')}.`;
}
