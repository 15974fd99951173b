import { useEffect, useRef, useState } from 'preact/hooks';
import { type Answer, ask, type Input, type Name, type ServerError } from './server.ts';

export interface Asked<T> {
  /** The latest answer. While a new one is awaited, it is the one before. */
  answer?: T;
  error?: ServerError;
  loading: boolean;
}

/** A slow server is asked less often, so that polling takes at most a fifth of its time. */
const REST_FACTOR = 4;
const HIDDEN_FACTOR = 10;

/** Asks the server whenever `input` changes; with `everyMs`, again and again. */
export function useAnswer<N extends Name>(name: N, input: Input<N>, everyMs?: number): Asked<Answer<N>> {
  const question = JSON.stringify([name, input]);
  const [state, setState] = useState<{ question?: string; answer?: Answer<N>; error?: ServerError }>({});

  useEffect(() => {
    const leave = new AbortController();
    const { signal } = leave;
    let timer: number | undefined;
    async function load() {
      clearTimeout(timer);
      timer = undefined;
      const start = performance.now();
      const result = await ask(name, input, signal).then(
        (answer) => ({ answer, error: undefined }),
        (error: ServerError) => ({ error }),
      );
      if (signal.aborted) return;
      setState((before) => ({ answer: before.question === question ? before.answer : undefined, question, ...result }));
      if (everyMs === undefined) return;
      const rest = Math.max(everyMs * (document.hidden ? HIDDEN_FACTOR : 1), (performance.now() - start) * REST_FACTOR);
      timer = window.setTimeout(load, rest);
    }
    document.addEventListener('visibilitychange', () => timer !== undefined && load(), { signal });
    load();
    return () => {
      leave.abort();
      clearTimeout(timer);
    };
  }, [question]);

  const loading = state.question !== question;
  return { answer: state.answer, error: loading ? undefined : state.error, loading };
}

/** Work that a person starts: one piece at a time, with what went wrong kept for showing. */
export function useTask() {
  const running = useRef(false);
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: (error as Error).message });
    }
    running.current = false;
  }
  return { ...state, run, dismiss: () => setState(({ busy }) => ({ busy })) };
}

/** A ref for an element that takes the focus when it appears, and whenever `when` changes to a true value. */
export function useFocus<E extends HTMLElement>(when: unknown = true) {
  const ref = useRef<E>(null);
  useEffect(() => {
    if (when) ref.current?.focus();
  }, [when]);
  return ref;
}
