import { Badge, Panel } from '../parts.tsx';
import type { Answer } from '../server.ts';
import { counted } from '../words.ts';

type Tool = Answer<'tool'>;

const ACTIONS = {
  deny: { label: 'Deny', tone: 'bad' },
  ask: { label: 'Ask', tone: 'wait' },
  allow: { label: 'Allow', tone: 'good' },
} as const;

export const SEVERITY_TONES = { error: 'bad', warning: 'wait', hint: 'plain' } as const;

export function RuleBadge({ action }: { action: keyof typeof ACTIONS }) {
  return <Badge tone={ACTIONS[action].tone}>{ACTIONS[action].label}</Badge>;
}

export function Policy({ policy }: Tool) {
  if (!policy) {
    return (
      <Panel title="Rules and limits">
        <p>This tool only carries a call to another, which meets that tool's own rules and limits.</p>
      </Panel>
    );
  }
  const { approval, rules, limits, label } = policy;
  return (
    <Panel title="Rules and limits">
      <p>{approval}</p>
      <ul class="entries">
        {rules.map(({ name, action, words }) => (
          <li key={name}>
            <RuleBadge action={action} /> <code>{name}</code>
            <p class="faint">{words}</p>
          </li>
        ))}
        {limits.map(({ name, words }) => (
          <li key={name}>
            <Badge tone="info">Limit</Badge> <code>{name}</code>
            <p class="faint">{words}</p>
          </li>
        ))}
        {label && (
          <li>
            <Badge tone="info">Provenance</Badge>
            <p class="faint">{label}</p>
          </li>
        )}
      </ul>
    </Panel>
  );
}

export function Findings({ findings }: Pick<Tool, 'findings'>) {
  const hints = findings.filter(({ severity }) => severity === 'hint');
  const faults = findings.filter(({ severity }) => severity !== 'hint');
  const list = (some: typeof findings) => (
    <ul class="entries">
      {some.map(({ rule, severity, reason, fix }) => (
        <li key={rule + reason + fix}>
          <Badge tone={SEVERITY_TONES[severity]}>{severity}</Badge> <code>{rule}</code>
          <p>{reason}</p>
          <p class="faint">{fix}</p>
        </li>
      ))}
    </ul>
  );
  return (
    <Panel title="Lint">
      {faults.length > 0 ? list(faults) : <p class="faint">No errors or warnings.</p>}
      {hints.length > 0 && (
        <details>
          <summary class="link">{counted(hints.length, 'hint')}</summary>
          {list(hints)}
        </details>
      )}
    </Panel>
  );
}
