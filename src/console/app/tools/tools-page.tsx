import { useMemo } from 'preact/hooks';
import { searchable, wordMatcher } from '../../search.ts';
import { Badge, EffectBadge, Empty, Heading, Loaded, Panel, SearchBox } from '../parts.tsx';
import { useAnswer } from '../requests.ts';
import { linkTo, type Params, replaceAddress } from '../route.ts';
import type { Answer } from '../server.ts';
import { useHistoryState } from '../state.ts';
import { counted, number } from '../words.ts';
import { type Disabled, disabledLabel, useDisabled } from './disabled-tools.ts';
import { Findings, RuleBadge, SEVERITY_TONES } from './policy.tsx';

type Listed = Answer<'tools'>['tools'][number];
type Marked = Listed & { disabled: Disabled };

const PAGE_SIZE = 100;

export function ToolsPage({ params }: { params: Params }) {
  const asked = useAnswer('tools', {});
  const { q: query = '' } = params;
  return (
    <div class="stack">
      <Heading title="Tools" lead="All that the agent can do, and the rules that apply.">
        <SearchBox
          label="Search the tools"
          hint="Search by name, description or rule"
          query={query}
          onChange={(q) => replaceAddress(linkTo('tools', { q }))}
        />
      </Heading>
      <Loaded asked={asked}>
        {({ deferred, tools, findings, setAside }) => (
          <>
            {deferred && (
              <p class="notice info">
                This toolbox is deferred. A model starts with the tools that are marked as always loaded. It finds any
                other with <a href={linkTo('tool', { name: 'search_tools' })}>search_tools</a>, and runs it with{' '}
                <a href={linkTo('tool', { name: 'call_tool' })}>call_tool</a>.
              </p>
            )}
            <Matches tools={tools} query={query} />
            {findings.length > 0 && <Findings findings={findings} />}
            {setAside.length > 0 && (
              <Panel title="Set aside" aside={<p class="faint">Known by name, but never offered or run</p>}>
                <ul class="entries">
                  {setAside.map(({ name, reason }) => (
                    <li key={name}>
                      <code>{name}</code>
                      <p>{reason}</p>
                    </li>
                  ))}
                </ul>
              </Panel>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

/** The tools that have every word of the query: first those that have them all in their name. */
function useMatching(tools: Listed[], query: string): Marked[] {
  const [allDisabled] = useDisabled();
  const index = useMemo(
    () =>
      tools.map((tool) => {
        const { name, description, effect, rules } = tool;
        const disabled = allDisabled?.filter((entry) => entry.tool === name) ?? [];
        const text = [
          name,
          description,
          `${effect}s`,
          ...rules.map((rule) => rule.name),
          ...disabled.map(disabledLabel),
        ].join('\n');
        return { tool: { ...tool, disabled }, name: searchable(name), text: searchable(text) };
      }),
    [tools, allDisabled],
  );
  const hasWords = wordMatcher(query);
  return index
    .filter(({ text }) => hasWords(text))
    .sort((a, b) => Number(hasWords(b.name)) - Number(hasWords(a.name)))
    .map(({ tool }) => tool);
}

function Matches({ tools, query }: { tools: Listed[]; query: string }) {
  const [limit, setLimit] = useHistoryState(`limit ${query}`, PAGE_SIZE);
  const found = useMatching(tools, query);
  if (tools.length === 0) {
    return (
      <Empty title="This toolbox has no tools">
        Add one to <code>createToolbox({'{ tools }'})</code>, and start the console again.
      </Empty>
    );
  }
  if (found.length === 0) return <Empty title="No tool matches">Try fewer words, or a part of a name.</Empty>;
  return (
    <>
      <div class="panel flush">
        <table class="tools">
          <thead>
            <tr>
              <th>Tool</th>
              <th>Effect</th>
              <th>Rules</th>
              <th>Lint</th>
            </tr>
          </thead>
          <tbody>
            {found.slice(0, limit).map((tool) => (
              <Row key={tool.name} {...tool} />
            ))}
          </tbody>
        </table>
      </div>
      <div class="row between">
        <p class="faint" role="status">
          {found.length < tools.length && `${number(found.length)} of `}
          {counted(tools.length, 'tool')}
        </p>
        {found.length > limit && (
          <button type="button" onClick={() => setLimit(limit + PAGE_SIZE)}>
            Show more
          </button>
        )}
      </div>
    </>
  );
}

function Row({ name, description, effect, alwaysLoaded, rules, hasTargets, severities, disabled }: Marked) {
  return (
    <tr>
      <td>
        <a class="name" href={linkTo('tool', { name })}>
          {name}
        </a>{' '}
        {alwaysLoaded && <Badge tone="info">Always loaded</Badge>}
        {disabled.map((entry) => (
          <Badge key={entry.tenant} tone="bad">
            {disabledLabel(entry)}
          </Badge>
        ))}
        <p class="summary">{description || 'No description.'}</p>
      </td>
      <td>
        <EffectBadge effect={effect} />
      </td>
      <td>
        {rules.length === 0 && <span class="faint">{effect === 'write' ? 'Asks by default' : 'Runs by default'}</span>}
        {rules.map(({ name, action }) => (
          <p key={name} class="rule">
            <RuleBadge action={action} /> <span>{name}</span>
          </p>
        ))}
        {hasTargets && <p class="faint">Asks for an untraced target</p>}
      </td>
      <td>
        {severities.length === 0 && <span class="faint">No findings</span>}
        {Object.entries(SEVERITY_TONES).map(([severity, tone]) => {
          const count = severities.filter((each) => each === severity).length;
          return count > 0 && <Badge tone={tone}>{counted(count, severity)}</Badge>;
        })}
      </td>
    </tr>
  );
}
