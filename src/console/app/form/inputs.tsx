import type { TargetedEvent, TargetedKeyboardEvent } from 'preact';
import type { Json } from '../../../schema/json.ts';
import { clip } from '../../../schema/rule-text.ts';
import type { Field } from '../../form.ts';
import { focus } from '../hooks.ts';
import { type Draft, jsonText } from './draft.ts';
import { readNumber } from './number-text.ts';

const MAX_ROWS = 20;
const MAX_DEFAULT_LENGTH = 120;

/** The draft of a value that has one input. */
export type InputDraft = Extract<Draft, { text: string }>;

export interface InputProps {
  id: string;
  field: Field;
  draft: InputDraft | undefined;
  /** Clearing the input gives empty text, where it would otherwise leave the value out. */
  required: boolean;
  secret: boolean;
  invalid: boolean;
  /** What an empty input stands for, if not the usual. */
  placeholder?: string;
  onChange(draft: Draft | undefined): void;
}

/** A value on one line, as a person would say it. */
export function valueInWords(value: Json): string {
  return typeof value === 'string' && value !== '' ? value : JSON.stringify(value);
}

export const defaultInWords = (value: Json) => `Default: ${clip(valueInWords(value), MAX_DEFAULT_LENGTH)}`;

export function Input({ id, field, draft, required, secret, invalid, placeholder, onChange }: InputProps) {
  const kind = (draft?.kind ?? field.kind) as InputDraft['kind'];
  const text = draft?.text ?? '';
  const onInput = ({
    currentTarget: { value },
  }: TargetedEvent<HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement>) =>
    onChange(value !== '' || (kind === 'text' && required) ? { kind, text: value } : undefined);
  const common = { id, value: text, 'aria-describedby': `${id}-hint`, 'aria-invalid': invalid };

  if (kind === 'choice' && field.kind === 'choice') {
    // The text "1" and the number 1 must not look the same.
    const words = field.choices.map(valueInWords);
    const labels = new Set(words).size === words.length ? words : field.choices.map(jsonText);
    return (
      <select {...common} onChange={onInput}>
        <option value="">{required ? 'Choose…' : 'Not given'}</option>
        {field.choices.map((choice, i) => (
          <option key={i} value={jsonText(choice)}>
            {labels[i]}
          </option>
        ))}
      </select>
    );
  }
  const typed = {
    ...common,
    onInput,
    onKeyDown: enterGoesOn,
    placeholder: placeholder ?? (draft?.text === '' ? 'Empty text' : undefined),
    autocomplete: 'off',
    autocapitalize: 'off' as const,
    spellcheck: false,
    class: kind === 'text' ? undefined : 'mono',
  };
  if (secret) return <input {...typed} type="password" />;
  if (kind === 'number') {
    const reading = readNumber(text);
    return (
      <>
        <input {...typed} type="text" />
        <small>{'json' in reading && reading.json !== text.trim() && `Read as ${reading.json}`}</small>
      </>
    );
  }
  return (
    <textarea
      {...typed}
      rows={Math.min(text.split('\n').length, MAX_ROWS)}
      onKeyDown={kind === 'json' || text.includes('\n') ? undefined : enterGoesOn}
    />
  );
}

/**
 * In a field of one line, Enter goes to the next field, and from the last to the form's button. It adds no line break,
 * which nobody would see, and it sends no form that is half filled in. Shift+Enter starts a second line.
 */
export function enterGoesOn(event: TargetedKeyboardEvent<HTMLInputElement | HTMLTextAreaElement>): void {
  const { key, shiftKey, isComposing, currentTarget } = event;
  if (key !== 'Enter' || isComposing || (shiftKey && currentTarget instanceof HTMLTextAreaElement)) return;
  event.preventDefault();
  const stops = [
    ...(currentTarget.form?.querySelectorAll<HTMLElement>(':is(input, select, textarea, [type=submit]):enabled') ?? []),
  ];
  focus(stops[stops.indexOf(currentTarget) + 1]);
}

/** An approver can neither see a secret nor change it. */
export function Locked({ id, given }: { id: string; given: boolean }) {
  return (
    <input id={id} disabled placeholder={given ? 'Secret: hidden, and kept as it is' : "Secret: can't be added here"} />
  );
}
