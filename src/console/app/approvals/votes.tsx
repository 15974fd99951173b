import type { Approval } from '../../../gate/approvals/types.ts';
import { neededInWords } from '../../card-words.ts';
import { When } from '../parts.tsx';

/** Who has approved the arguments that would run, and who is still needed. */
export function Votes({ approval: { votes = [], waitsFor = [], status } }: { approval: Approval }) {
  return (
    <ul class="lines">
      {votes.length === 0 && <li class="faint">None.</li>}
      {votes.map(({ by, at, note }) => (
        <li key={by.id}>
          <b>{by.id}</b> approved <When time={at} />.{note && <PrivateNote note={note} />}
        </li>
      ))}
      {status === 'pending' && waitsFor.map((needed) => <li key={needed.rule}>{neededInWords(needed)}</li>)}
    </ul>
  );
}

export function PrivateNote({ note }: { note: string }) {
  return (
    <p>
      Private note: <span class="text">{note}</span>
    </p>
  );
}
