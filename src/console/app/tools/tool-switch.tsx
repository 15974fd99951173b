import { useState } from 'preact/hooks';
import { Buttons, DecisionForm, ReasonField, rethrowAsUnknown } from '../approvals/card.tsx';
import { useFocus } from '../hooks.ts';
import { Badge, When } from '../parts.tsx';
import { useTask } from '../requests.ts';
import { type Answer, ask } from '../server.ts';
import { useTypedState } from '../state.ts';
import { type Disabled, disabledLabel, useDisabled } from './disabled-tools.ts';

type Change = 'disable' | 'enable';

interface Props {
  name: string;
  visitor: Answer<'visitor'>;
  /** The tool could not be loaded. One that has left the toolbox can still be enabled. */
  isMissing?: boolean;
}

/** Whether a tool is disabled, and for those who may, a way to change that. */
export function ToolSwitch({ name, visitor, isMissing }: Props) {
  const { tenant } = visitor;
  const [entries, setEntries] = useDisabled(name);
  const typedKey = JSON.stringify([tenant, visitor.id, 'switch', name]);
  const [typed, setTyped] = useTypedState<{ open?: Change; reason: string }>(typedKey, { reason: '' });
  const [touched, setTouched] = useState(false);
  const task = useTask();
  const panel = useFocus<HTMLElement>(touched && !typed.open);

  const isOffForAll = entries?.some((entry) => entry.tenant === undefined);
  const possible = {
    disable: !isMissing && entries && !isOffForAll && !entries.some((entry) => entry.tenant === tenant),
    enable: !!entries?.length && (tenant === undefined || !isOffForAll),
  };

  function open(change: Change | undefined) {
    task.dismiss();
    setTouched(true);
    setTyped({ ...typed, open: change });
  }

  const send = (change: Change) =>
    task.run('Sending…', async (signal) => {
      setEntries(await ask(change, { name, reason: typed.reason.trim() }, signal).catch(rethrowAsUnknown));
      setTouched(true);
      setTyped({ reason: '' });
    });

  function controls() {
    if (!entries || !visitor.may.includes('disable')) return null;
    const change = typed.open;
    if (!change) {
      return (
        <Buttons task={task}>
          {(['disable', 'enable'] as const).map(
            (each) =>
              possible[each] && (
                <button key={each} type="button" onClick={() => open(each)}>
                  {VERBS[each]}…
                </button>
              ),
          )}
          {isOffForAll && !possible.enable && <p class="faint">Only someone with no tenant can enable it.</p>}
        </Buttons>
      );
    }
    const overtaken = !possible[change] && (
      <div class="row">
        <p role="status">The tool has been switched since this form was opened.</p>
        <button type="button" onClick={() => open(undefined)}>
          Close
        </button>
      </div>
    );
    return (
      <DecisionForm
        label={`${VERBS[change]} it for ${tenant ?? 'everyone'}`}
        danger={change === 'disable'}
        task={task}
        ending={overtaken}
        maybeSent
        takesFocus={touched}
        onSubmit={() => send(change)}
        onCancel={() => open(undefined)}
      >
        <ReasonField label="Reason" value={typed.reason} onChange={(reason) => setTyped({ ...typed, reason })}>
          This goes on the record, and the model does not read it. {EFFECTS[change]}
        </ReasonField>
      </DecisionForm>
    );
  }

  if (isMissing && !entries?.length && !touched) return null;
  return (
    <section class="panel switch" aria-label="On or off" tabIndex={-1} ref={panel}>
      <div role="status">
        {entries?.length === 0 && <p>This tool is {isMissing ? 'no longer disabled' : 'enabled'}.</p>}
        {entries?.map((entry) => (
          <DisabledEntry key={entry.tenant} {...entry} />
        ))}
      </div>
      {controls()}
    </section>
  );
}

const VERBS = { disable: 'Disable', enable: 'Enable' };
const EFFECTS = {
  disable: 'New calls are refused at once, and those that have started go on.',
  enable: 'Calls that were approved meanwhile can then run.',
};

export function DisabledEntry(entry: Disabled[number]) {
  const { by, reason, since } = entry;
  return (
    <p>
      <Badge tone="bad">{disabledLabel(entry)}</Badge> <When time={since} />
      {by && (
        <>
          , by <b>{by}</b>
        </>
      )}
      .{' '}
      {reason && (
        <>
          Reason: <span class="text">{reason}</span>
        </>
      )}
    </p>
  );
}
