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
  errors: FieldError[];
  onChange(draft: Draft): void;
  onErrors(errors: FieldError[]): void;
  onSubmit(args: string): void;
}

export function EditForm({ approval, draft: typed, errors, onChange, onErrors, onSubmit, children, ...shared }: Props) {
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
    if (errors.length === 0) onSubmit(text);
  };
  return (
    <DecisionForm key={approval.revision} label="Approve with these changes" onSubmit={submit} {...shared}>
      <ArgumentsForm {...{ form, draft, errors, onChange, onErrors }} lockSecrets />
      <div class="beside-arguments">{children}</div>
    </DecisionForm>
  );
}
