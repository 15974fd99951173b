import type { ComponentChildren } from 'preact';
import { RECENT } from '../audit/filter.ts';
import { Badge, Heading, Loaded, Panel } from '../parts.tsx';
import { useAnswer } from '../requests.ts';
import { linkTo, navigate, type Params } from '../route.ts';
import type { Answer } from '../server.ts';
import { useHistoryState } from '../state.ts';
import { useDisabled } from '../tools/disabled-tools.ts';
import { RuleBadge } from '../tools/policy.tsx';
import { DisabledEntry } from '../tools/tool-switch.tsx';
import { timeOf } from '../words.ts';
import { BudgetUse, PolicyEntry } from './policy-entry.tsx';

export function PolicyPage({ params, visitor }: { params: Params; visitor: Answer<'visitor'> }) {
  const span = params.span ?? '7d';
  const [now] = useHistoryState('now', Date.now());
  const recent = RECENT.get(span);
  const asked = useAnswer('policy', { since: recent && new Date(now - recent.ms).toISOString() });
  return (
    <div class="narrow stack">
      <Heading title="Policy" lead="What the agent may do, and how each rule and budget is used.">
        <label class="field">
          Count decisions in
          <select
            value={recent ? span : 'all'}
            onChange={(event) => navigate(linkTo('policy', { span: event.currentTarget.value }))}
          >
            {[...RECENT].map(([id, { label }]) => (
              <option key={id} value={id}>
                {label}
              </option>
            ))}
            <option value="all">All time</option>
          </select>
        </label>
      </Heading>
      <DisabledTools />
      <Loaded asked={asked}>
        {(policy) => (
          <>
            <p class="faint">
              Figures{' '}
              {visitor.tenant !== undefined && (
                <>
                  for <b>{visitor.tenant}</b>{' '}
                </>
              )}
              as of {timeOf(policy.at)} UTC. If several rules asked, the call counts for the first.{' '}
              <a href={linkTo('policy', params)}>Refresh</a>
            </p>
            {policy.countedFrom && (
              <p class="notice wait">
                Only the latest calls were counted: those since {timeOf(policy.countedFrom)} UTC.
              </p>
            )}
            <Sections {...policy} />
          </>
        )}
      </Loaded>
    </div>
  );
}

function DisabledTools() {
  const [disabled] = useDisabled();
  if (!disabled?.length) return null;
  return (
    <Panel title="Disabled tools">
      <ul class="entries">
        {disabled.map((entry) => (
          <li key={JSON.stringify([entry.tool, entry.tenant])}>
            <a href={linkTo('tool', { name: entry.tool })}>{entry.tool}</a>
            <DisabledEntry {...entry} />
          </li>
        ))}
      </ul>
    </Panel>
  );
}

function Sections({ rules, limits, injections, labels, builtIn, former }: Answer<'policy'>) {
  const section = <Entry,>(
    title: string,
    entries: Entry[],
    render: (entry: Entry) => ComponentChildren,
    lead?: string,
  ) =>
    entries.length > 0 && (
      <Panel title={title}>
        {lead && <p class="faint">{lead}</p>}
        <ul class="entries policy">{entries.map(render)}</ul>
      </Panel>
    );
  return (
    <>
      {section(
        'Rules',
        rules,
        (rule) => (
          <PolicyEntry key={rule.name} badge={<RuleBadge action={rule.action} />} {...rule} />
        ),
        'Deny beats Ask, and Ask beats Allow. Where no rule applies, a read runs and a write asks.',
      )}
      {section('Limits and budgets', limits, ({ budget, ...limit }) => (
        <PolicyEntry key={limit.name} badge={<Badge tone="info">{budget ? 'Budget' : 'Limit'}</Badge>} {...limit}>
          {budget && <BudgetUse {...budget} />}
        </PolicyEntry>
      ))}
      {section('Arguments that are filled in', injections, (injection) => (
        <PolicyEntry key={injection.name} {...injection} />
      ))}
      {section('Where targets may come from', labels, ({ tool, words }) => (
        <li key={tool}>
          <a href={linkTo('tool', { name: tool })}>{tool}</a>
          <p>{words}</p>
        </li>
      ))}
      {section('Built-in rules', builtIn, (rule) => (
        <PolicyEntry key={rule.name} {...rule} />
      ))}
      {section('On the record, but not in this policy', former, (rule) => (
        <PolicyEntry key={rule.name} {...rule} />
      ))}
    </>
  );
}
