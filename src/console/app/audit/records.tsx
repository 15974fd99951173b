import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { clip } from '../../../schema/rule-text.ts';
import type { AuditRecord } from '../../../store/record.ts';
import { useAnswer, useTask } from '../hooks.ts';
import { Facts, Loaded, OutcomeBadge, Problem } from '../parts.tsx';
import { linkTo } from '../route.ts';
import { type Answer, ask } from '../server.ts';
import { Arguments, inBrief } from '../value.tsx';
import { counted, duration, OUTCOMES, repairsOf, timeOf } from '../words.ts';
import type { Filter } from './filter.ts';

const GIST_LENGTH = 160;

interface Props {
  filter: Filter;
  /** Oldest first, as a story. */
  timeline?: boolean;
  /** For when there are none. */
  children: ComponentChildren;
}

export function RecordList({ filter, timeline, children }: Props) {
  const newest = useAnswer('records', filter);
  const [older, setOlder] = useState<Answer<'records'>[]>([]);
  const task = useTask();
  return (
    <Loaded asked={newest}>
      {(first) => {
        const pages = [first, ...older];
        const records = pages.flatMap((page) => page.records);
        if (records.length === 0) return children;
        const before = records.at(-1)?.seq;
        const load = () => task.run(async () => setOlder([...older, await ask('records', { ...filter, before })]));
        const more = pages.at(-1)?.more && (
          <div class="row" aria-busy={task.busy}>
            <button type="button" onClick={load}>
              Show older records
            </button>
            <Problem>{task.error}</Problem>
          </div>
        );
        return (
          <>
            {timeline && more}
            <ol class={timeline ? 'records timeline' : 'records'}>
              {(timeline ? records.toReversed() : records).map((record) => (
                <Row key={record.seq} record={record} />
              ))}
            </ol>
            {!timeline && more}
          </>
        );
      }}
    </Loaded>
  );
}

function Row({ record }: { record: AuditRecord }) {
  const [open, setOpen] = useState(false);
  const { time, outcome, tool, caller } = record;
  return (
    <li class={OUTCOMES[outcome]?.tone}>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <time dateTime={time}>{timeOf(time)}</time>
          <span class="outcome">
            <OutcomeBadge outcome={outcome} />
          </span>
          <span class="name">{tool}</span>
          <span class="caller">{caller}</span>
          <span class="gist">{clip(gistOf(record), GIST_LENGTH)}</span>
        </summary>
        {open && <Details record={record} />}
      </details>
    </li>
  );
}

function gistOf({ kind, approver, reason, editedArgs, args = {}, fields, outcome, rule }: AuditRecord): string {
  if (kind === 'decision') {
    return [approver && `by ${approver}`, editedArgs && 'with changes', reason].filter(Boolean).join(' · ');
  }
  if (fields?.some(Boolean)) return `wrong: ${fields.join(', ')}`;
  if (rule && (outcome === 'denied' || outcome === 'rate_limited')) return `by ${rule}`;
  return inBrief(editedArgs ?? args);
}

function Details({ record }: { record: AuditRecord }) {
  const { tool, caller, args, editedArgs, argsLength, conversationId, durationMs, kind } = record;
  const text = (value?: string) => value && <span class="text">{value}</span>;
  const block = (value?: string) => value && <pre>{value}</pre>;
  const code = (value?: string) => value && <code>{value}</code>;
  const link = (words: string | undefined, href: string) => words && <a href={href}>{words}</a>;
  const unkept =
    argsLength !== undefined && `Not kept, as they might hold a secret (${counted(argsLength, 'character')}).`;
  return (
    <Facts
      facts={[
        ['Tool', link(tool, linkTo('tool', { name: tool }))],
        ['Caller', link(caller, linkTo('audit', { caller }))],
        ['Conversation', link(conversationId, linkTo('conversation', { id: conversationId }))],
        ['Arguments', args ? <Arguments key="args" args={args} /> : unkept],
        ['Changed to', editedArgs && <Arguments key="edited" args={editedArgs} />],
        ['Repairs', repairsOf(record.repairs)],
        ['Rule or limit', code(record.rule)],
        ['Decided by', record.approver],
        ['Reason', text(record.reason)],
        ['Result', block(record.result)],
        ['Error', block(record.error)],
        ['Error reference', code(record.reference)],
        ['Repeat', record.replayed && 'The tool did not run again: this is the outcome of an earlier delivery.'],
        ['Late', kind === 'late' && 'The write ended after its caller had been told that it was interrupted.'],
        ['Ran for', durationMs !== undefined && duration(durationMs)],
        ['Stage', record.stage],
        ['Key', code(record.key)],
        ['Call id', code(record.callId)],
        ['Approval', code(record.approvalId)],
        ['Tool fingerprint', code(record.fingerprint)],
        [`Record ${record.seq}`, code(record.hash)],
      ]}
    />
  );
}
