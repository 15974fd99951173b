import { useState } from 'preact/hooks';
import { usePolling } from '../requests.ts';
import { type Answer, ask } from '../server.ts';
import { unlessSame } from '../state.ts';

export type Disabled = Answer<'disabled'>;

/** The disabled tools, or the entries of one, kept up to date. The second value takes the answer to a switch. */
export function useDisabled(name?: string): [Disabled | undefined, (now: Disabled) => void] {
  const [entries, setEntries] = useState<Disabled>();
  const [switches, setSwitches] = useState(0);
  usePolling(
    async (signal) => {
      const now = await ask('disabled', { name }, signal);
      if (!signal.aborted) setEntries(unlessSame(now));
    },
    [name, switches],
  );
  return [
    entries,
    (now) => {
      setEntries(now);
      // A poll that is under way would bring the old state back.
      setSwitches((count) => count + 1);
    },
  ];
}

export const disabledLabel = ({ tenant }: Disabled[number]) =>
  tenant === undefined ? 'Disabled' : `Disabled for ${tenant}`;
