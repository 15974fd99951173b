import type { Approval } from '../../../gate/approvals/types.ts';
import { equal } from '../../../schema/json.ts';
import { parseJson } from '../../../schema/parse-json.ts';
import { When } from '../parts.tsx';
import { Arguments } from '../value.tsx';
import { timeOf } from '../words.ts';
import { Ending } from './card.tsx';
import { editableArgs } from './editable-args.ts';
import { PrivateNote } from './votes.tsx';

/** The last decision that this person sent. `recorded` is unknown until the server has answered. */
export interface Attempt {
  action: 'approve' | 'reject';
  /** JSON text. */
  edit?: string;
  reason?: string;
  /** Of the arguments that were on the card. */
  revision?: number;
  recorded?: boolean;
}

interface Props {
  /** `undefined` if it is no longer in the store. */
  approval?: Approval;
  visitorId: string;
  attempt?: Attempt;
}

const isOwnDecision = ({ approval, visitorId }: Props) =>
  approval?.status !== 'cancelled' && approval?.decision?.by.id === visitorId;

/** Whether the decision on the record is the one that this person last sent, even if its answer was lost. */
export function attemptCounted(props: Props): boolean {
  const { approval, attempt, visitorId } = props;
  if (attempt?.recorded) return true;
  if (!attempt || !approval) return false;
  if (attempt.action === 'reject') {
    return approval.status === 'rejected' && isOwnDecision(props) && attempt.reason === approval.decision?.reason;
  }
  if (!approval.votes?.some(({ by }) => by.id === visitorId)) return false;
  const edit = attempt.edit === undefined ? undefined : parseJson(attempt.edit);
  return edit?.ok ? equal(editableArgs(approval), edit.value) : attempt.revision === (approval.revision ?? 0);
}

/** Who decided what, and what has happened since. */
export function ApprovalEnding(props: Props) {
  const { approval, attempt } = props;
  const own = isOwnDecision(props);
  const overtaken = attempt !== undefined && !attemptCounted(props);
  const runs = approval?.status === 'approved' || approval?.status === 'used';
  const reason = approval?.status === 'rejected' && approval.decision?.reason;
  // The card lists the notes of several approvers with their votes.
  const note = approval?.waitsFor && approval.status !== 'rejected' ? undefined : approval?.decision?.note;
  return (
    <Ending tone={overtaken ? 'wait' : runs ? 'good' : 'plain'} takesFocus={attempt?.recorded !== undefined}>
      <p>
        {overtaken && <b>{overtakenInWords(props)} </b>}
        {approval ? <Fate approval={approval} own={own} /> : 'This request was replaced, or is no longer kept.'}
      </p>
      {reason && (
        <p>
          Reason: <span class="text">{reason}</span>
        </p>
      )}
      {note && <PrivateNote note={note} />}
      {approval?.editedArgs && (
        <>
          <p>The changed arguments:</p>
          <Arguments args={approval.editedArgs} />
        </>
      )}
    </Ending>
  );
}

function overtakenInWords(props: Props): string {
  const { approval } = props;
  if (isOwnDecision(props)) return 'You had decided already, and that decision stands.';
  // An approval that was withdrawn or replaced no longer says who had decided on it.
  if (!approval || approval.status === 'cancelled') return 'Your decision has no effect.';
  return 'Your decision came too late, and was not recorded.';
}

function Fate({ approval, own }: { approval: Approval; own: boolean }) {
  const { status, decision, editedArgs, expiresAt } = approval;
  if (status === 'cancelled') return <>This call was withdrawn, and will not run.</>;
  if (!decision) return <>This request has expired, so the call will not run.</>;
  const did = status === 'rejected' ? 'rejected it' : editedArgs ? 'approved it with changes' : 'approved it';
  const who = own ? `You ${did}` : `${decision.by.id} ${did} at ${timeOf(decision.at)} UTC`;
  if (status === 'rejected') return <>{who}. It will not run.</>;
  if (status === 'expired') return <>{who}, but it expired before the agent came back. It will not run.</>;
  if (status === 'used') return <>{who}. The agent has come back for it.</>;
  return (
    <>
      {who}. It runs when the agent comes back for it, unless it expires first (<When time={expiresAt} />
      ).
    </>
  );
}
