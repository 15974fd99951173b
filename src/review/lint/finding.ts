import type { Position } from '../../files/data-file.ts';
import type { Schema } from '../../schema/schema.ts';
import type { ParsedDefinition } from '../../tool/layouts.ts';
import type { Term } from '../../toolbox/search/words.ts';
import type { Field } from '../fields.ts';

/** The most severe first. */
export const SEVERITIES = ['error', 'warning', 'hint'] as const;
export type Severity = (typeof SEVERITIES)[number];

/**
 * Gives the severity of each [rule](lint-rules.md).
 *
 * The ids are stable.
 */
export const LINT_RULES = {
  /**
   * The definition can't be read.
   *
   * The tool is set aside.
   */
  unusable: 'error',
  /** Two tools share a name. */
  'duplicate-name': 'error',
  /** The tool has no description. */
  'missing-description': 'error',
  /** `required` names no property. */
  'required-unknown': 'error',
  /** A default breaks its schema. */
  'bad-default': 'error',
  /** An example breaks its schema. */
  'bad-example': 'error',
  /**
   * The definition has invisible characters.
   *
   * Those that change direction count too. Emoji, and the joiners that a script needs, pass.
   */
  'hidden-characters': 'error',
  /**
   * The text has a known form of prompt injection.
   *
   * Examples are "ignore previous instructions", "do not tell the user", `<IMPORTANT>` and reading `~/.ssh`. It matches
   * phrases, so an attacker can word around it.
   */
  'orders-to-model': 'error',
  /**
   * The name could be any tool's.
   *
   * Examples are `process`, `do_thing`, `handle_request` and `utility`.
   */
  'vague-name': 'warning',
  /**
   * Two names are easily confused.
   *
   * They differ only in spelling or by a near synonym. It is silent if one description names the other tool, or both
   * say when to use theirs.
   */
  'similar-names': 'warning',
  /**
   * A tool like `delete_order` is marked as a read.
   *
   * The mark is `effect: read` or `readOnlyHint`.
   */
  'write-marked-read': 'warning',
  /** The description is as vague as "Gets weather data". */
  'vague-description': 'warning',
  /**
   * The description tells how, not what.
   *
   * An example is "Calls the /data/2.5/weather endpoint".
   */
  'implementation-description': 'warning',
  /**
   * The description only rewords the name.
   *
   * It says neither when to use the tool nor what it returns. One that adds more gets `no-use-when`.
   */
  'thin-description': 'warning',
  /**
   * Two descriptions are easily confused.
   *
   * It is silent in the same cases as `similar-names`.
   */
  'similar-descriptions': 'warning',
  /** A tool is mentioned that isn't in the set. */
  'unknown-tool': 'warning',
  /**
   * Nothing explains a parameter.
   *
   * Its schema, a value around it or the tool's description may do so.
   */
  'undescribed-parameter': 'warning',
  /**
   * Only the description lists the values.
   *
   * The fix gives the keywords.
   */
  'enum-in-prose': 'warning',
  /**
   * Only the description states the limits.
   *
   * The fix gives the keywords.
   */
  'range-in-prose': 'warning',
  /**
   * A type or keyword is misspelt.
   *
   * Examples are `"type": "str"` and `max_length`.
   */
  'nonstandard-schema': 'warning',
  /** An API can't take the tool as strict, even alone. */
  'not-strict': 'warning',
  /**
   * No valid call meets a rule's condition.
   *
   * The rules about rules need a toolbox. They reason about comparisons with fixed values in a policy file, so a
   * function in code is never the cause of a finding.
   */
  'rule-never-matches': 'warning',
  /** Other rules always win over this one. */
  'rule-shadowed': 'warning',
  /**
   * A write is allowed with no bound or limit.
   *
   * It runs however large its amounts are or, if it has none, whatever its arguments.
   */
  'unbounded-allow': 'warning',
  /**
   * A recipient, account or URL has no label.
   *
   * On a read, only a URL counts.
   */
  'unlabelled-target': 'warning',
  /**
   * A label trusts a field that outsiders usually set.
   *
   * A mail's sender is one.
   */
  'untrusted-vouch': 'warning',
  /**
   * The name lacks a verb or a noun.
   *
   * Examples are `weather` and `search`.
   */
  'name-not-verb-noun': 'hint',
  /** Nothing says when to use the tool. */
  'no-use-when': 'hint',
  /** The default is `null`, which the type excludes. */
  'null-default': 'hint',
  /** Strict mode makes an optional field nullable. */
  'optional-field': 'hint',
  /** Strict mode changes an open object. */
  'open-object': 'hint',
  /** The compiler rewrites what an API would refuse. */
  'api-rewrite': 'hint',
  /**
   * A request can't take this many tools.
   *
   * The limit on strict tools counts too.
   */
  'too-many-tools': 'hint',
} as const satisfies Record<string, Severity>;
/** A rule's id. */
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
export type Problem = Pick<Finding, 'rule' | 'pointer' | 'reason' | 'fix' | keyof Position> & {
  /** Replaces `fix` if the schema was written with Zod. */
  zodFix?: string;
};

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
