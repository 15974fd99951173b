import type { TargetedEvent } from 'preact';
import { useId, useState } from 'preact/hooks';
import { MASK } from '../../gate/secrets/fields.ts';
import { visibleText } from '../../schema/visible-text.ts';
import type { Field } from '../fields.ts';
import { type Draft, jsonText, switched } from './draft.ts';
import { useTask } from './hooks.ts';
import { Problem } from './parts.tsx';

interface Props {
  /** With none, the arguments are typed as JSON. */
  fields: Field[] | undefined;
  draft: Draft;
  onChange(draft: Draft): void;
  /** An approver can neither see a secret nor change it. */
  lockSecrets?: boolean;
}

export function ArgumentsForm({ fields, draft, onChange, lockSecrets }: Props) {
  const switching = useTask();
  const id = useId();
  return (
    <div class="form">
      {typeof draft === 'string' ? (
        <div class="field">
          <label for={id}>Arguments, as JSON</label>
          <TextArea id={id} class="mono" value={draft} least={4} onInput={onChange} />
        </div>
      ) : (
        withUnlisted(fields ?? [], draft).map((field) => (
          <FieldInput
            key={field.key}
            field={field}
            json={draft.get(field.key)}
            locked={lockSecrets && (field.secret || draft.get(field.key) === jsonText(MASK))}
            onChange={(json) => onChange(withField(draft, field.key, json))}
          />
        ))
      )}
      {fields?.length === 0 && typeof draft !== 'string' && <p class="faint">This tool takes no arguments.</p>}
      <Problem>{switching.error}</Problem>
      {fields && (
        <button type="button" class="link" onClick={() => switching.run(async () => onChange(switched(draft)))}>
          {typeof draft === 'string' ? 'Edit as a form' : 'Edit as JSON'}
        </button>
      )}
    </div>
  );
}

/** Nothing that will be sent may be missing from the form. */
function withUnlisted(fields: Field[], draft: ReadonlyMap<string, string>): Field[] {
  const unlisted = [...draft.keys()].filter((key) => !fields.some((field) => field.key === key));
  return [...fields, ...unlisted.map((key): Field => ({ key, kind: 'json', required: false, secret: false }))];
}

function withField(draft: ReadonlyMap<string, string>, key: string, json: string | undefined): Draft {
  const next = new Map(draft);
  if (json === undefined) next.delete(key);
  else next.set(key, json);
  return next;
}

interface FieldProps {
  field: Field;
  /** `undefined` leaves the field out. */
  json: string | undefined;
  locked?: boolean;
  onChange(json: string | undefined): void;
}

function FieldInput({ field, json, locked, onChange }: FieldProps) {
  const id = useId();
  const [kind] = useState(() => (field.kind === 'text' && json && !isPlainText(json) ? 'json' : field.kind));
  const common = { id, 'aria-describedby': `${id}-hint` };
  const value = kind === 'text' && json ? JSON.parse(json) : (json ?? '');
  const onInput = (text: string) => onChange(text === '' ? undefined : kind === 'text' ? jsonText(text) : text);
  const onTyped = (event: TargetedEvent<HTMLInputElement | HTMLSelectElement>) => onInput(event.currentTarget.value);

  function input() {
    if (locked) return <input {...common} disabled placeholder="Secret: hidden, and kept as it is" />;
    if (kind === 'choice') {
      const choices = new Set([...(field.choices ?? []).map(jsonText), ...(json ? [json] : [])]);
      return (
        <select {...common} value={value} onChange={onTyped}>
          <option value="">Not given</option>
          {[...choices].map((choice) => (
            <option key={choice} value={choice}>
              {choice.replace(/^"(.+)"$/, '$1')}
            </option>
          ))}
        </select>
      );
    }
    if (field.secret) return <input {...common} type="password" autocomplete="off" value={value} onInput={onTyped} />;
    if (kind === 'number') return <input {...common} class="mono" autocomplete="off" value={value} onInput={onTyped} />;
    return <TextArea {...common} class={kind === 'json' ? 'mono' : ''} value={value} onInput={onInput} />;
  }

  const traits = [!field.required && 'optional', kind === 'json' && 'JSON', kind === 'number' && 'number'];
  return (
    <div class="field">
      <div>
        <label for={id}>{field.key}</label> <span class="faint">{traits.filter(Boolean).join(', ')}</span>
      </div>
      {input()}
      <small id={`${id}-hint`}>{field.description}</small>
    </div>
  );
}

/** Whether an input can show this value whole, and give it back unchanged. */
function isPlainText(json: string): boolean {
  const value: unknown = JSON.parse(json);
  return typeof value === 'string' && value === visibleText(value) && !value.includes('\r');
}

interface TextAreaProps {
  id: string;
  class: string;
  value: string;
  least?: number;
  onInput(text: string): void;
}

function TextArea({ least = 1, onInput, ...props }: TextAreaProps) {
  const rows = Math.max(least, Math.min(props.value.split('\n').length, 20));
  return <textarea {...props} rows={rows} spellcheck={false} onInput={(event) => onInput(event.currentTarget.value)} />;
}
