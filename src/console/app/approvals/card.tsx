import type { ComponentChildren } from 'preact';
import { useEffect, useId, useRef } from 'preact/hooks';
import { useFocus, type useTask } from '../hooks.ts';
import { Problem } from '../parts.tsx';
import { linkTo } from '../route.ts';
import type { Tone } from '../words.ts';

interface CardProps {
  tool: string;
  description?: string;
  aside: ComponentChildren;
  footer: ComponentChildren;
  closed: boolean;
  /** A form has just been left, and the focus with it. */
  refocus?: boolean;
  children: ComponentChildren;
}

/** One call that a person is asked to decide on. */
export function Card({ tool, description, aside, footer, closed, refocus, children }: CardProps) {
  const id = useId();
  return (
    <article class={closed ? 'card closed' : 'card'} aria-labelledby={id}>
      <header>
        <h2 id={id}>
          <a href={linkTo('tool', { name: tool })}>{tool}</a>
        </h2>
        <p class="faint">{aside}</p>
        {description && <p class="description">{description}</p>}
      </header>
      <div class="body">{children}</div>
      <footer ref={useFocus<HTMLElement>(refocus)} tabIndex={-1}>
        {footer}
      </footer>
    </article>
  );
}

/** What became of the call. It takes the focus from the button that it replaces. */
export function Closing({ tone, focus, children }: { tone: Tone; focus: boolean; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role="status" tabIndex={-1} ref={useFocus<HTMLDivElement>(focus)}>
      {children}
    </div>
  );
}

interface FormProps {
  label: string;
  danger?: boolean;
  task: ReturnType<typeof useTask>;
  onSubmit(): void;
  onCancel(): void;
  children: ComponentChildren;
}

export function DecisionForm({ label, danger, task, onSubmit, onCancel, children }: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => form.current?.querySelector<HTMLElement>(':enabled')?.focus(), []);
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
      {children}
      <Problem>{task.error}</Problem>
      <div class="row" aria-busy={task.busy}>
        <button type="submit" class={danger ? 'danger' : 'primary'}>
          {label}
        </button>
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
      </div>
    </form>
  );
}

/** When a form closes, the cards below move up. The second half of a double click must not decide on one of them. */
export function once(act: () => void): (event: MouseEvent) => void {
  return (event) => event.detail <= 1 && act();
}
