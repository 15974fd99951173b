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

export function Policy({ rules, limits, effect }: Tool) {
  const fallback =
    effect === 'write' ? 'waits for approval, since this tool writes' : 'runs, since this tool only reads';
  return (
    <Panel title="Rules and limits">
      <ul class="entries">
        {rules.map(({ name, action, description, always }) => (
          <li key={name}>
            <RuleBadge action={action} /> <code>{name}</code>{' '}
            <span class="faint">{always ? 'on every call' : 'on some calls'}</span>
            {description && <p>{description}</p>}
          </li>
        ))}
        {limits.map(({ name, description }) => (
          <li key={name}>
            <Badge tone="info">Limit</Badge> <code>{name}</code>
            {description && <p>{description}</p>}
          </li>
        ))}
      </ul>
      <p class="faint">
        {rules.length > 1 && 'Deny beats ask, and ask beats allow. '}
        {!rules.some(({ always }) => always) &&
          `${rules.length ? 'If no rule matches, a call' : 'With no rule, a call'} ${fallback}.`}
      </p>
    </Panel>
  );
}

export function Findings({ findings }: Tool) {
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
      {faults.length > 0 ? (
        list(faults)
      ) : (
        <p class="faint">No errors or warnings in its name, description or schema.</p>
      )}
      {hints.length > 0 && (
        <details>
          <summary class="link">{counted(hints.length, 'hint')}</summary>
          {list(hints)}
        </details>
      )}
    </Panel>
  );
}
