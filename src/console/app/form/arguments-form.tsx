import { useId } from 'preact/hooks';
import { isObject, type Path } from '../../../schema/json.ts';
import { parseJson } from '../../../schema/parse-json.ts';
import type { Form } from '../../form.ts';
import type { FieldError } from '../../form-errors.ts';
import { type Draft, draftOf, fieldAt } from './draft.ts';
import { FormContext, Value } from './fields.tsx';
import { readDraft } from './read-draft.ts';

interface Props {
  form: Form;
  draft: Draft;
  errors: FieldError[];
  /** An approver can neither see a secret nor change it. */
  lockSecrets?: boolean;
  onChange(draft: Draft): void;
  onErrors(errors: FieldError[]): void;
}

/** A tool's arguments, as fields or as JSON. */
export function ArgumentsForm({ form, draft, errors, lockSecrets, onChange, onErrors }: Props) {
  const id = useId();
  const root = fieldAt(form, 0);
  const asJson = draft.kind === 'json';

  function change(next: Draft | undefined, changed: Path) {
    onErrors(errors.filter(({ path }) => !changed.every((step, i) => step === path[i])));
    onChange(next ?? { kind: 'json', text: '' });
  }

  function switchView() {
    const { text, errors } = readDraft(draft);
    const reading = parseJson(text);
    if (errors.length > 0) onErrors(errors);
    else if (!asJson) change({ kind: 'json', text }, []);
    else if (reading.ok && isObject(reading.value)) change(draftOf(form, root, reading.value), []);
    else onErrors([{ path: [], message: 'The arguments must be a JSON object, in braces.' }]);
  }

  return (
    <FormContext.Provider value={{ form, errors, lockSecrets }}>
      <div class="field">
        {asJson && <label for={id}>Arguments, as JSON</label>}
        <Value
          {...{ id, draft }}
          label="the arguments"
          field={root}
          path={[]}
          required
          secret={false}
          invalid={errors.length > 0}
          onChange={change}
        />
      </div>
      <button type="button" class="link" onClick={switchView}>
        {asJson ? 'Edit as a form' : 'Edit as JSON'}
      </button>
      {errors.length > 0 && (
        <div class="notice bad" role="alert">
          {[...new Set(errors.map(({ path, message }) => placeOf(path) + message))].map((line) => (
            <p key={line}>{line}</p>
          ))}
        </div>
      )}
    </FormContext.Provider>
  );
}

/** `stops 2, town: `, with items counted from 1 as in the form. */
function placeOf(path: Path): string {
  const words = path
    .map((step, i) => (typeof step === 'number' ? ` ${step + 1}` : `${i > 0 ? ', ' : ''}${step}`))
    .join('');
  return words && `${words}: `;
}
