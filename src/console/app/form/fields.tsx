// The components of this file call each other, as values hold other values.
import { type ComponentChildren, createContext } from 'preact';
import { useContext, useId } from 'preact/hooks';
import { formatPath, type Path } from '../../../schema/json.ts';
import type { Field, Form } from '../../form.ts';
import type { FieldError } from '../../form-errors.ts';
import { Add, Remove } from './buttons.tsx';
import { addedDraft, type Draft, emptyDraft, fieldAt, isMasked, newPart, type Part } from './draft.ts';
import { branchLabels, traitsOf } from './field-words.ts';
import { defaultInWords, enterGoesOn, Input, Locked } from './inputs.tsx';

export const FormContext = createContext<{ form: Form; errors: FieldError[]; lockSecrets?: boolean }>({
  form: [],
  errors: [],
});

interface Props {
  field: Field;
  draft: Draft | undefined;
  path: Path;
  required: boolean;
  /** It is a secret, or a part of one. */
  secret: boolean;
  /** `changed` is the place that the person has touched. */
  onChange(draft: Draft | undefined, changed: Path): void;
}

type OfKind<Kind> = Props & { field: Field & { kind: Kind } };

const isGroup = (form: Form, field: Field): boolean =>
  field.kind === 'union'
    ? field.branches.length > 1 || isGroup(form, fieldAt(form, field.branches[0]))
    : field.kind === 'list' || field.kind === 'object';

/** One value, with its name, its description and what is wrong with it. */
function NamedValue({ label, children, ...props }: Props & { label: string; children?: ComponentChildren }) {
  const { form, errors, lockSecrets } = useContext(FormContext);
  const { field, draft, path, required, onChange } = props;
  const id = useId();
  const secret = props.secret || field.secret === true;
  const locked = lockSecrets && (draft ? isMasked(draft) : secret);
  const grouped = !locked && draft?.kind !== 'json' && isGroup(form, field);
  const messages = errors.filter((error) => formatPath(error.path) === formatPath(path)).map(({ message }) => message);
  const hint = (
    <small id={`${id}-hint`}>
      {[field.description, field.default !== undefined && !secret && defaultInWords(field.default)]
        .filter(Boolean)
        .join(' ')}
      {messages.length > 0 && <span class="error">{[...new Set(messages)].join(' ')}</span>}
    </small>
  );
  return (
    <div class="field" {...(grouped && { role: 'group', 'aria-labelledby': `${id}-name` })}>
      <div class="field-name">
        {grouped ? <span id={`${id}-name`}>{label}</span> : <label for={id}>{label}</label>}
        <span class="faint">{!locked && traitsOf(form, field, draft, required)}</span>
        {children}
        {grouped && draft && !required && <Remove what={label} onClick={() => onChange(undefined, path)} />}
      </div>
      {grouped && hint}
      {locked ? (
        <Locked id={id} given={draft !== undefined} />
      ) : (
        <Value {...props} {...{ id, label, secret }} invalid={messages.length > 0} />
      )}
      {!grouped && hint}
    </div>
  );
}

type ValueProps = Props & { id: string; label: string; invalid: boolean; placeholder?: string };

/** The inputs of one value. */
export function Value(props: ValueProps) {
  const { form, lockSecrets } = useContext(FormContext);
  const { label, field, draft, path, secret, onChange } = props;
  const typed = draft && 'text' in draft ? draft : undefined;
  if (typed || (field.kind !== 'union' && field.kind !== 'list' && field.kind !== 'object')) {
    return <Input {...props} draft={typed} secret={secret && !lockSecrets} onChange={(next) => onChange(next, path)} />;
  }
  if (!draft && isGroup(form, field)) {
    return <Add onClick={() => onChange(addedDraft(form, field), path)}>{`Add ${label}`}</Add>;
  }
  if (field.kind === 'union') return <Union {...props} field={field} />;
  const parts = draft && 'parts' in draft ? draft.parts : [];
  return (
    <div class={path.length > 0 ? 'form nested' : 'form'}>
      {field.kind === 'list' ? (
        <Items {...props} field={field} parts={parts} />
      ) : (
        <Members {...props} field={field} parts={parts} />
      )}
    </div>
  );
}

const replaced = (parts: Part[], part: Part, changes: Partial<Part>) =>
  parts.map((each) => (each === part ? { ...part, ...changes } : each));

function Items({ label, field, parts, path, secret, onChange }: OfKind<'list'> & { label: string; parts: Part[] }) {
  const { form } = useContext(FormContext);
  const change = (parts: Part[], changed: Path) => onChange({ kind: 'list', parts }, changed);
  const next = field.prefix[parts.length] ?? field.items;
  const add = () => change([...parts, newPart(parts, { key: '', draft: emptyDraft(form, fieldAt(form, next)) })], path);
  return (
    <>
      {parts.map((part, i) => (
        <NamedValue
          key={part.id}
          label={`${label} ${i + 1}`}
          field={fieldAt(form, field.prefix[i] ?? field.items)}
          draft={part.draft}
          path={[...path, i]}
          required
          secret={secret}
          onChange={(draft, changed) => change(replaced(parts, part, { draft }), changed)}
        >
          {/* The places of a tuple have their own meanings, so none but the last can go. */}
          {i >= Math.min(field.prefix.length, parts.length - 1) && (
            <Remove what={`${label} ${i + 1}`} onClick={() => change(parts.toSpliced(i, 1), path)} />
          )}
        </NamedValue>
      ))}
      {next !== undefined && <Add onClick={add}>{`Add to ${label}`}</Add>}
    </>
  );
}

function Members({ label, field, parts, path, secret, onChange }: OfKind<'object'> & { label: string; parts: Part[] }) {
  const { form } = useContext(FormContext);
  const change = (parts: Part[], changed: Path) => onChange({ kind: 'object', parts }, changed);
  const other = fieldAt(form, field.others);
  const add = () =>
    change([...parts, newPart(parts, { key: '', unlisted: true, draft: emptyDraft(form, other) })], path);
  return (
    <>
      {field.properties.map(({ key, field, required, secret: hasSecretName }) => {
        const part = parts.find((each) => each.key === key && !each.unlisted);
        return (
          <NamedValue
            key={key}
            label={key}
            field={fieldAt(form, field)}
            draft={part?.draft}
            path={[...path, key]}
            required={required}
            secret={secret || hasSecretName}
            onChange={(draft, changed) =>
              change(part ? replaced(parts, part, { draft }) : [...parts, newPart(parts, { key, draft })], changed)
            }
          />
        );
      })}
      {parts.map(
        (part, i) =>
          part.unlisted && (
            <div key={part.id} class="unlisted">
              <label class="field">
                <span class="field-name">Name</span>
                <input
                  value={part.key}
                  onKeyDown={enterGoesOn}
                  onInput={({ currentTarget }) =>
                    change(replaced(parts, part, { key: currentTarget.value }), [...path, part.key])
                  }
                />
              </label>
              <NamedValue
                label="Value"
                field={other}
                draft={part.draft}
                path={[...path, part.key]}
                required
                secret={secret}
                onChange={(draft, changed) => change(replaced(parts, part, { draft }), changed)}
              >
                <Remove what={part.key || 'this field'} onClick={() => change(parts.toSpliced(i, 1), path)} />
              </NamedValue>
            </div>
          ),
      )}
      {field.others !== undefined && <Add onClick={add}>{`Add a field to ${label}`}</Add>}
      {field.others === undefined && field.properties.length + parts.length === 0 && (
        <p class="faint">There are no fields.</p>
      )}
    </>
  );
}

function Union(props: ValueProps & OfKind<'union'>) {
  const { form } = useContext(FormContext);
  const { label, field, path, onChange } = props;
  const draft: Draft =
    props.draft?.kind === 'union' ? props.draft : { kind: 'union', branch: 0, isNull: false, drafts: {} };
  const branchAt = (branch: number) => fieldAt(form, field.branches[branch]);
  const change = (branch: number, inner: Draft | undefined, changed: Path) =>
    onChange({ kind: 'union', branch, isNull: false, drafts: { ...draft.drafts, [branch]: inner } }, changed);
  const choose = (branch: number) => change(branch, draft.drafts[branch] ?? emptyDraft(form, branchAt(branch)), path);
  const chosen = branchAt(draft.branch);
  const grouped = isGroup(form, field);
  return (
    <>
      {field.branches.length > 1 && !draft.isNull && (
        <select
          aria-label={`Kind of ${label}`}
          value={draft.branch}
          onChange={(event) => choose(Number(event.currentTarget.value))}
        >
          {branchLabels(form, field.branches).map((words, branch) => (
            <option key={branch} value={branch}>
              {words}
            </option>
          ))}
        </select>
      )}
      {grouped && !draft.isNull && !isGroup(form, chosen) && (
        <label for={props.id} class="visually-hidden">
          {label}
        </label>
      )}
      {!(grouped && draft.isNull) && (
        <Value
          {...props}
          key={draft.branch}
          field={chosen}
          draft={draft.isNull ? undefined : draft.drafts[draft.branch]}
          secret={props.secret || chosen.secret === true}
          placeholder={draft.isNull ? 'No value' : undefined}
          onChange={(inner, changed) => change(draft.branch, inner, changed)}
        />
      )}
      {field.nullable && (
        <label class="check">
          <input
            type="checkbox"
            aria-label={`No value for ${label}`}
            checked={draft.isNull}
            onKeyDown={enterGoesOn}
            onChange={() => (draft.isNull ? choose(draft.branch) : onChange({ ...draft, isNull: true }, path))}
          />
          No value
        </label>
      )}
    </>
  );
}
