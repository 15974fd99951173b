import { useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import type { Notes } from '../../../gate/provenance/types.ts';
import { own } from '../../../schema/json.ts';
import { clip } from '../../../schema/rule-text.ts';
import type { AuditRecord } from '../../../store/record.ts';
import { holdMovedButtons } from '../click-guard.ts';
import { focusIfFree } from '../hooks.ts';
import { Origins } from '../origins.tsx';
import { Badge, Facts, OutcomeBadge } from '../parts.tsx';
import { currentRoute, linkTo } from '../route.ts';
import { useHistoryState } from '../state.ts';
import { Arguments, inBrief } from '../value.tsx';
import { counted, duration, outcomeOf, repairsOf, timeOf } from '../words.ts';
import { ABOUT_KINDS, gistOf, removalOf } from './record-words.ts';

const GIST_LENGTH = 160;

/** A record that was changed in the store may hold anything, and must not take the other rows down with it. */
export function RecordRow({ record, sought }: { record: AuditRecord; sought: boolean }) {
  const [error] = useErrorBoundary();
  const damaged = error !== undefined || record.damaged;
  const [open, setOpen] = useHistoryState(`open ${record.seq}`, sought);
  const summary = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (!sought || currentRoute().revisited) return;
    summary.current?.scrollIntoView({ block: 'start' });
    focusIfFree(summary.current);
    holdMovedButtons();
  }, []);
  return (
    <li
      class={damaged ? 'bad' : record.replayed ? 'plain' : outcomeOf(record.outcome).tone}
      aria-current={sought || undefined}
    >
      <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary ref={summary}>{damaged ? <DamagedSummary record={record} /> : <Summary record={record} />}</summary>
        {open && (damaged ? <pre>{JSON.stringify(record, null, 2)}</pre> : <Details record={record} />)}
      </details>
    </li>
  );
}

function Summary({ record }: { record: AuditRecord }) {
  const { time, outcome, tool, caller, tenant, replayed } = record;
  return (
    <>
      <time dateTime={time}>{timeOf(time)}</time>
      <span class="outcome">{replayed ? <Badge tone="plain">Repeat</Badge> : <OutcomeBadge outcome={outcome} />}</span>
      <span class="name">{tool}</span>
      <span class="caller">
        {caller}
        {tenant !== undefined && <span class="faint"> for {tenant}</span>}
      </span>
      <span class="gist">
        {record.erased && <span class="token">Erased</span>} {clip(gistOf(record), GIST_LENGTH)}
      </span>
    </>
  );
}

function DamagedSummary({ record: { seq, time } }: { record: AuditRecord }) {
  return (
    <>
      <time dateTime={time}>{timeOf(time)}</time>
      <span class="outcome">
        <Badge tone="bad">Damaged</Badge>
      </span>
      <span class="name">Record {seq}</span>
      <span class="caller" />
      <span class="gist">What the store holds can't be read as a record.</span>
    </>
  );
}

function Details({ record }: { record: AuditRecord }) {
  const { tool, caller, tenant, args, editedArgs, argsLength, conversationId, durationMs, kind, expiresAt, attempts } =
    record;
  const { origins = [] }: Notes = record.notes ?? {};
  const seq = String(record.seq);
  const { id, tenant: _, ...traits } = record.callerDetails ?? {};
  const text = (value?: string) => value && <span class="text">{value}</span>;
  const block = (value?: string) => value && <pre>{value}</pre>;
  const code = (value?: string) => value && <code>{value}</code>;
  const link = (words: string | undefined, href: string) => words && <a href={href}>{words}</a>;
  const unkept =
    argsLength !== undefined && `Not kept, as they might hold a secret (${counted(argsLength, 'character')}).`;
  return (
    <Facts
      facts={[
        ['What this is', own(ABOUT_KINDS, kind)],
        ['Erased', record.erased && <Erased key="erased" record={record} />],
        ['Removed', removalOf(record)],
        ['Tool', link(tool, linkTo('tool', { name: tool }))],
        [
          kind === 'erasure' || kind === 'prune' ? 'Done by' : 'Caller',
          link(caller, linkTo('audit', { caller, tenant })),
        ],
        ['Tenant', tenant],
        ['About the caller', inBrief(traits)],
        ['Conversation', link(conversationId, linkTo('conversation', { id: conversationId, tenant, seq }))],
        ['Summary', text(record.summary)],
        ['Arguments', args ? <Arguments key="args" args={args} /> : unkept],
        ['Changed to', editedArgs && <Arguments key="edited" args={editedArgs} />],
        ['Targets', origins.length > 0 && <Origins key="origins" origins={origins} />],
        ['Repairs', repairsOf(record.repairs)],
        ['Rule or limit', code(record.rule)],
        ['Decided by', record.approver],
        ['Reason', text(record.reason)],
        ['Private note', text(record.note)],
        ['Still waits for', record.waitsFor?.map((rule) => `rule ${rule}`).join(', ')],
        ['Expires', expiresAt && `${timeOf(expiresAt)} UTC`],
        ['Result', block(record.result)],
        ['Error', block(record.error)],
        ['Error reference', code(record.reference)],
        ['Repeat', record.replayed && 'The tool did not run again: this is the outcome of an earlier delivery.'],
        ['Ran for', durationMs !== undefined && duration(durationMs)],
        ['Tried', attempts !== undefined && counted(attempts, 'time')],
        ['Stage', record.stage],
        ['Key', code(record.key)],
        ['Call id', code(record.callId)],
        ['Approval', code(record.approvalId)],
        ['Tool fingerprint', code(record.fingerprint)],
        ['Record', link(seq, linkTo('record', { seq }))],
        ['Hash', code(record.hash)],
      ]}
    />
  );
}

function Erased({ record: { erased = {}, erasedBy } }: { record: AuditRecord }) {
  // A record of 0.1.0 is blanked whole, and names no fields.
  const fields = Object.keys(erased).join(', ') || 'all but the time, the kind and the outcome';
  return (
    <p>
      These fields were blanked: {fields}.{' '}
      {erasedBy !== undefined && <a href={linkTo('record', { seq: String(erasedBy) })}>See the erasure</a>}
    </p>
  );
}
