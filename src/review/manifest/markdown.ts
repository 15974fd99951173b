import { visibleText } from '../../schema/visible-text.ts';
import type { ManifestInput } from './inputs.ts';
import type { Manifest, ManifestTool } from './manifest.ts';

const EFFECTS = { read: 'Only reads', write: 'Makes changes' };
const APPROVALS = { never: 'No', sometimes: 'Sometimes', always: 'Always', blocked: 'Never runs' };
const UNKNOWN = 'Not stated';

const PRECEDENCE =
  'A rule that refuses a call beats one that asks for approval, which beats one that allows it. Where no rule ' +
  'applies, a tool that only reads runs, and one that makes changes waits until someone other than the caller approves.';

/**
 * Writes a manifest as a document.
 *
 * Text from a definition stays text: it can't add a heading, a link or HTML.
 */
export function manifestMarkdown({ tools, setAside, caveats }: Manifest): string {
  const writes = tools.filter(({ effect }) => effect === 'write').length;
  const overview = tools.map(({ name, effect, approval }) => [
    plain(name),
    effect ? EFFECTS[effect] : UNKNOWN,
    approval ? APPROVALS[approval.needed] : UNKNOWN,
  ]);
  const blocks = [
    '# What this agent can do',
    ...caveats.map((caveat) => `**${plain(caveat)}**`),
    `Tools: ${tools.length}. Marked as making changes: ${writes}.`,
    table(['Tool', 'Effect', 'Needs approval'], overview),
    tools.some(({ approval }) => approval) && PRECEDENCE,
    ...tools.flatMap(section),
    setAside.length > 0 && "## Set aside\n\nThe agent can't use these at present.",
    setAside.map(({ name, reason }) => `- ${plain(name)}: ${plain(reason)}`).join('\n'),
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

function section({
  name,
  description,
  effect,
  approval,
  inputs,
  injected = [],
  rules,
  limits,
  provenance,
  fingerprint,
}: ManifestTool): string[] {
  const facts = [
    `Effect: ${effect ? EFFECTS[effect] : UNKNOWN}.`,
    ...(approval ? [`Approval: ${plain(approval.text)}`] : []),
    ...injected.map(({ text }) => `Filled in: ${plain(text)}`),
    ...rules.map(({ name, text }) => `Rule "${plain(name)}": ${plain(text)}`),
    ...limits.map(({ text }) => `Limit: ${plain(text)}`),
    ...(provenance ? [`Provenance: ${plain(provenance.text)}`] : []),
    `Fingerprint: \`${fingerprint}\``,
  ];
  return [
    `## ${plain(name)}`,
    description && `> ${plain(description)}`,
    facts.map((fact) => `- ${fact}`).join('\n'),
    table(['Input', 'Takes', 'Required', 'Meaning'], inputs.map(row)) || 'It takes no input.',
  ];
}

function row({ name, takes, required, description, default: fallback, secret }: ManifestInput): string[] {
  const need = required === undefined ? '' : required ? 'yes' : 'no';
  const meaning = [
    description,
    fallback !== undefined && `Default: ${JSON.stringify(fallback)}.`,
    secret && 'A secret, kept off the record.',
  ];
  return [name || '(all together)', takes, need, meaning.filter(Boolean).join(' ')].map(plain);
}

function table(heads: readonly string[], rows: readonly string[][]): string {
  const lines = [heads, heads.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
  return rows.length ? lines.join('\n') : '';
}

/** One line, with each mark that Markdown would act on escaped. An underscore inside a word has no such power. */
function plain(text: string): string {
  return visibleText(text)
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/[\\`*<>|#&~$[]|(?<![a-z\d])_|_(?![a-z\d])|^[-+]|(?<=^\d+)[.)]|:(?=\/\/)|(?<=www)\./gi, '\\$&');
}
