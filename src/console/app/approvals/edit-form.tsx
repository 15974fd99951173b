import type { Approval } from '../../../gate/approvals/types.ts';
import type { FieldError } from '../../form-errors.ts';
import { ArgumentsForm } from '../form/arguments-form.tsx';
import { type Draft, draftOf, fieldAt } from '../form/draft.ts';
import { readDraft } from '../form/read-draft.ts';
import { Loaded } from '../parts.tsx';
import { useAnswer } from '../requests.ts';
import { Buttons, DecisionForm, type FormProps } from './card.tsx';
import { editableArgs } from './editable-args.ts';

interface Props extends Pick<FormProps, 'task' | 'ending' | 'takesFocus' | 'onCancel' | 'children'> {
  approval: Approval;
  /** `undefined` until the person changes something. */
  draft: Draft | undefined;
  /** Someone else's edit came after the draft was begun, and the draft would undo it. */
  isOvertaken: boolean;
  errors: FieldError[];
  onChange(draft: Draft): void;
  /** Which draft to go on with, once it is overtaken. */
  onChoose(draft: Draft | undefined): void;
  onErrors(errors: FieldError[]): void;
  onSubmit(args: string): void;
}

export function EditForm(props: Props) {
  const {
    approval,
    draft: typed,
    isOvertaken,
    errors,
    onChange,
    onChoose,
    onErrors,
    onSubmit,
    children,
    ...shared
  } = props;
  // The form of a large schema is large too, so it is fetched only when someone edits.
  const asked = useAnswer('form', { name: approval.tool });
  const form = asked.answer;
  if (!form) {
    return (
      <>
        <Loaded asked={asked}>{() => null}</Loaded>
        {shared.ending || (
          <Buttons task={shared.task}>
            <button type="button" onClick={shared.onCancel}>
              Cancel
            </button>
          </Buttons>
        )}
      </>
    );
  }
  const draft = typed ?? draftOf(form, fieldAt(form, 0), editableArgs(approval));
  const submit = () => {
    const { text, errors } = readDraft(draft);
    shared.task.dismiss();
    onErrors(errors);
    if (isOvertaken) shared.task.run('', () => Promise.reject(new Error('Nothing was sent. Choose a version first.')));
    else if (errors.length === 0) onSubmit(text);
  };
  const choose = (chosen: Draft | undefined) => {
    shared.task.dismiss();
    onErrors([]);
    onChoose(chosen);
  };
  return (
    <DecisionForm key={approval.revision} label="Approve with these changes" onSubmit={submit} {...shared}>
      <ArgumentsForm {...{ form, draft, errors, onChange, onErrors }} lockSecrets />
      <div class="beside-arguments">{children}</div>
      {isOvertaken && (
        <div class="notice wait stack" role="alert">
          <p>
            Someone has changed the arguments since you began. Theirs are at the top of this card, and your version
            would replace them all.
          </p>
          <div class="row">
            <button type="button" onClick={() => choose(undefined)}>
              Start from theirs
            </button>
            <button type="button" onClick={() => choose(typed)}>
              Keep my version
            </button>
          </div>
        </div>
      )}
    </DecisionForm>
  );
}
