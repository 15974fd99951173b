import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { MAX_REASON } from '../../../gate/call/call.ts';
import { tenantOf } from '../../../gate/caller.ts';
import type { Caller } from '../../../tool/tool.ts';
import { ERASED } from '../../card-words.ts';
import type { enterGoesOn } from '../form/inputs.tsx';
import { focusIfFree, useFocus } from '../hooks.ts';
import { Problem, Progress } from '../parts.tsx';
import type { Task } from '../requests.ts';
import { linkTo } from '../route.ts';
import { mayHaveHappened } from '../server.ts';
import { Arguments, inBrief } from '../value.tsx';
import { number, type Tone } from '../words.ts';

interface CardProps {
  tool: string;
  /** The tool's own line about this call. */
  summary?: string;
  description?: string;
  aside: ComponentChildren;
  footer: ComponentChildren;
  closed: boolean;
  /** A form has just been closed, which would leave the focus nowhere. */
  refocus?: boolean;
  children: ComponentChildren;
}

/** One call that a person is asked to decide on. */
export function Card({ tool, summary, description, aside, footer, closed, refocus, children }: CardProps) {
  const id = useId();
  const link = <a href={linkTo('tool', { name: tool })}>{tool}</a>;
  return (
    <article class={closed ? 'card closed' : 'card'} aria-labelledby={id}>
      <header>
        <h2 id={id}>{summary ? <span class="text">{summary}</span> : link}</h2>
        <p class="faint">{aside}</p>
        {summary ? (
          <p class="description">
            {link}
            {description && `: ${description}`}
          </p>
        ) : (
          description && <p class="description">{description}</p>
        )}
      </header>
      <div class="body">{children}</div>
      <footer ref={useFocus<HTMLElement>(refocus ?? false)} tabIndex={-1}>
        {footer}
      </footer>
    </article>
  );
}

export function CallArguments({ erased, ...props }: Parameters<typeof Arguments>[0] & { erased?: boolean }) {
  return erased ? <p class="faint">{ERASED}</p> : <Arguments {...props} />;
}

export function AskedBy({ caller }: { caller: Caller }) {
  const { id, ...traits } = caller;
  return (
    <>
      {id ? (
        <a href={linkTo('audit', { caller: id, tenant: tenantOf(caller) })}>{id}</a>
      ) : (
        <span class="token">erased</span>
      )}
      <small>{inBrief(traits)}</small>
    </>
  );
}

export const conversationLink = (id: string | undefined, tenant: string | undefined) =>
  id && <a href={linkTo('conversation', { id, tenant })}>See the calls that led here</a>;

/** What became of the call. With `takesFocus`, it takes the focus from the button that it replaces. */
export function Ending({
  tone,
  takesFocus,
  children,
}: {
  tone: Tone;
  takesFocus: boolean;
  children: ComponentChildren;
}) {
  return (
    <div class={`notice ${tone}`} role="status" tabIndex={-1} ref={useFocus<HTMLDivElement>(takesFocus)}>
      {children}
    </div>
  );
}

export interface FormProps {
  label: string;
  danger?: boolean;
  /** The person has just opened it. One that is restored must not take the focus. */
  takesFocus: boolean;
  /** The call was decided while the form was open. What was typed stays in sight, and this replaces the buttons. */
  ending?: ComponentChildren;
  /** The `ending` may be of this very form, whose answer was lost. */
  maybeSent?: boolean;
  task: Task;
  onSubmit(): void;
  onCancel(): void;
  children: ComponentChildren;
}

export function DecisionForm({
  label,
  danger,
  takesFocus,
  ending,
  maybeSent,
  task,
  onSubmit,
  onCancel,
  children,
}: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    const first = form.current?.querySelector<HTMLElement>(':is(input, select, textarea, button):enabled');
    if (takesFocus) focusIfFree(first);
  }, []);
  return (
    <form
      ref={form}
      class="form"
      onKeyDown={(event) => event.key === 'Escape' && onCancel()}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      <fieldset class="form" disabled={!!ending}>
        {children}
      </fieldset>
      {ending && !maybeSent && <p class="faint">What you typed here is not on the record.</p>}
      {ending || (
        <Buttons task={task}>
          <button type="submit" class={danger ? 'danger' : 'primary'}>
            {label}
          </button>
          <button type="button" onClick={onCancel}>
            {task.doing ? 'Back' : 'Cancel'}
          </button>
        </Buttons>
      )}
    </form>
  );
}

interface ReasonProps {
  label: string;
  required?: boolean;
  onKeyDown?: typeof enterGoesOn;
  value: string;
  onChange(value: string): void;
  /** What becomes of the reason. */
  children: ComponentChildren;
}

/** The record would cut a long reason short, and `maxlength` a pasted one, so the form refuses it instead. */
export function ReasonField({ label, required, value, onChange, onKeyDown, children }: ReasonProps) {
  const { length } = value.trim();
  const tooLong = length > MAX_REASON && `This has ${number(length)} characters. Shorten it to ${number(MAX_REASON)}.`;
  return (
    <label class="field">
      {label}
      <input
        ref={(input) => input?.setCustomValidity(tooLong || (required && length === 0 ? 'Give a reason.' : ''))}
        aria-required={required}
        onKeyDown={onKeyDown}
        value={value}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
      <small>
        {children}
        {tooLong && <span class="error">{tooLong}</span>}
      </small>
    </label>
  );
}

/** A row of buttons, with what is under way and what went wrong. */
export function Buttons({ task, children }: { task: Task; children: ComponentChildren }) {
  return (
    <div class="row">
      {children}
      <Progress>{task.doing}</Progress>
      <Problem>{task.error}</Problem>
    </div>
  );
}

/** A request that failed may have been carried out all the same, and the person must not be told otherwise. */
export function rethrowAsUnknown(error: Error): never {
  if (!mayHaveHappened(error)) throw error;
  throw new Error(
    `${error.message} Your decision may have been recorded all the same: this card will say so if it was.`,
  );
}
