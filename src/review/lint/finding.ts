import type { Position } from '../../files/data-file.ts';
import type { Schema } from '../../schema/schema.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import type { Term } from '../../toolbox/search/words.ts';
import type { Field } from '../fields.ts';

/** The most severe first. */
export const SEVERITIES = ['error', 'warning', 'hint'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Every rule, by its id. The ids are stable. */
export const LINT_RULES = {
  unusable: 'error',
  'duplicate-name': 'error',
  'missing-description': 'error',
  'required-unknown': 'error',
  'bad-default': 'error',
  'bad-example': 'error',
  'hidden-characters': 'error',
  'orders-to-model': 'error',
  'vague-name': 'warning',
  'similar-names': 'warning',
  'write-marked-read': 'warning',
  'vague-description': 'warning',
  'implementation-description': 'warning',
  'thin-description': 'warning',
  'similar-descriptions': 'warning',
  'unknown-tool': 'warning',
  'undescribed-parameter': 'warning',
  'enum-in-prose': 'warning',
  'range-in-prose': 'warning',
  'nonstandard-schema': 'warning',
  'not-strict': 'warning',
  'rule-never-matches': 'warning',
  'rule-shadowed': 'warning',
  'unbounded-allow': 'warning',
  'unlabelled-target': 'warning',
  'untrusted-vouch': 'warning',
  'name-not-verb-noun': 'hint',
  'no-use-when': 'hint',
  'null-default': 'hint',
  'optional-field': 'hint',
  'open-object': 'hint',
  'api-rewrite': 'hint',
  'too-many-tools': 'hint',
} as const satisfies Record<string, Severity>;
export type LintRule = keyof typeof LINT_RULES;

export interface Finding extends Partial<Position> {
  rule: LintRule;
  severity: Severity;
  /** Empty if it concerns the whole set. */
  tool: string;
  /** A JSON Pointer into the definition, such as `/inputSchema/properties/id`. */
  pointer: string;
  reason: string;
  fix: string;
}

/** What a check returns. `lintTools` adds the tool, the severity and, unless it has one, the position. */
export type Problem = Pick<Finding, 'rule' | 'pointer' | 'reason' | 'fix' | keyof Position>;

/** One tool, with what several checks need of it. */
export interface LintedTool {
  tool: ParsedDefinition;
  description: string;
  /** The checks of wording skip a description that is not in English. */
  isEnglish: boolean;
  /** The description's words, stemmed. */
  terms: Term[];
  /** Missing if the definition is unusable. */
  schema?: Schema;
  fields: Field[];
  /** The path of each field, such as `stops[].town`, by its pointer into the schema. */
  paths: Map<string, string>;
}

export const inSchema = ({ pointer }: { pointer: string }) => `/inputSchema${pointer}`;

const MAX_LISTED = 8;

export function listed(names: readonly string[]): string {
  const more = names.length - MAX_LISTED;
  return names.slice(0, MAX_LISTED).join(', ') + (more > 0 ? ` and ${more} more` : '');
}
