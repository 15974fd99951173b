import { checkArguments } from '../dialect/arguments.ts';
import { MASK } from '../gate/secrets/fields.ts';
import { type JsonType, type Path, valueAt } from '../schema/json.ts';
import type { Problem } from '../schema/problem.ts';
import { problemsOf } from '../schema/problems.ts';
import { callSchemaOf } from '../tool/schemas.ts';
import type { Tool } from '../tool/tool.ts';

/** What is wrong with one field, in words for a person. It quotes no value, since that may be a secret. */
export interface FieldError {
  path: Path;
  message: string;
}

const MAX_CHOICES = 10;

const TYPE_WORDS: Record<JsonType, string> = {
  null: 'null',
  boolean: 'true or false',
  integer: 'a whole number',
  number: 'a number',
  string: 'text',
  array: 'a list',
  object: 'a group of fields',
};

/** Where arguments, given as JSON text, break the tool's schema. A masked secret is taken to be right. */
export function fieldErrorsOf(tool: Tool, text: string): FieldError[] {
  const schema = callSchemaOf(tool);
  const checked = checkArguments(schema, text);
  if (checked.ok || !checked.args) return [];
  return problemsOf(schema, checked.args)
    .filter(({ path }) => valueAt(checked.args, path) !== MASK)
    .map((problem) => ({ path: problem.path, message: inWords(problem) }));
}

function inWords(problem: Problem): string {
  switch (problem.kind) {
    case 'missing':
      return problem.because ? `This is needed when ${problem.because} is given.` : 'This is needed.';
    case 'stray':
      return 'The tool has no such field. Remove it.';
    case 'unreadable':
      return "This can't be checked. Make it shorter or simpler.";
    case 'rule':
      return ruleInWords(problem.expected);
    case 'mismatch': {
      const { values, types } = problem;
      if (values.length > MAX_CHOICES) return 'This must be one of the listed choices.';
      const wanted = [...values.map((value) => JSON.stringify(value)), ...types.map((type) => TYPE_WORDS[type])];
      return wanted.length > 0 ? `This must be ${wanted.join(' or ')}.` : 'This is not allowed here. Remove it.';
    }
  }
}

function ruleInWords(expected: string): string {
  const pattern = /^text matching (.*)/s.exec(expected)?.[1];
  if (pattern) return `This is not written as the tool expects. Its pattern is ${pattern}.`;
  if (expected.startsWith('format ')) return `This must be a valid ${expected.slice('format '.length)}.`;
  if (/^(at least|at most|more than|less than|a multiple of) \S+$/.test(expected)) return `This must be ${expected}.`;
  if (/^(at least|at most|no repeated) /.test(expected)) return `This must have ${expected}.`;
  // A rule that quotes a schema would mean nothing to a person.
  return expected.includes('{') ? "This breaks a rule of the tool's schema." : `This breaks a rule: ${expected}.`;
}
