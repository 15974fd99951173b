import type { Json } from '../../../schema/json.ts';
import { clip } from '../../../schema/rule-text.ts';
import type { Field, Form } from '../../form.ts';
import { type Draft, fieldAt } from './draft.ts';
import { valueInWords } from './inputs.tsx';

const MAX_LABEL_LENGTH = 80;

/** What stands beside a field's name, such as `optional, whole number`. */
export function traitsOf(form: Form, field: Field, draft: Draft | undefined, required: boolean): string {
  const only = field.kind === 'union' && field.branches.length === 1 ? fieldAt(form, field.branches[0]) : field;
  const typed = draft?.kind === 'union' ? draft.drafts[draft.branch] : draft;
  const kind =
    typed?.kind === 'json' || only.kind === 'json'
      ? 'JSON'
      : only.kind === 'number' && kindInWords(form, only).toLowerCase();
  return [!required && 'optional', kind].filter(Boolean).join(', ');
}

/** A name for each branch of a union. Those that would read alike are numbered. */
export function branchLabels(form: Form, branches: number[]): string[] {
  const labels = branches.map((index) => {
    const field = fieldAt(form, index);
    return clip(field.title ?? kindInWords(form, field), MAX_LABEL_LENGTH);
  });
  return new Set(labels).size === labels.length ? labels : labels.map((label, i) => `${i + 1}. ${label}`);
}

function kindInWords(form: Form, field: Field): string {
  switch (field.kind) {
    case 'text':
      return 'Text';
    case 'number':
      return field.whole ? 'Whole number' : 'Number';
    case 'choice':
      return field.choices.map(valueInWords).join(' or ');
    case 'list':
      return 'List';
    case 'object': {
      const [constant] = field.properties.flatMap(({ field }): Json[] => {
        const inner = fieldAt(form, field);
        return inner.kind === 'choice' && inner.choices.length === 1 ? [...inner.choices] : [];
      });
      if (constant !== undefined) return valueInWords(constant);
      return field.properties.map(({ key }) => key).join(', ') || 'Named values';
    }
    default:
      return 'JSON';
  }
}
