import { useEffect, useRef, useState } from 'preact/hooks';
import { setBanner } from './banners.tsx';
import { currentRoute } from './route.ts';
import { type Answer, ask, type Input, type Name, NO_ANSWER, type ServerError } from './server.ts';
import { useHistoryState } from './state.ts';

export interface Asked<T> {
  /** While a new answer is awaited, this is the one before. */
  answer?: T;
  error?: string;
  loading: boolean;
  retry?(): void;
}

/** Asks the server once for each entry of the browser's history, so that Back shows the same data at once. */
export function useAnswer<N extends Name>(name: N, input: Input<N>): Asked<Answer<N>> {
  const question = JSON.stringify([name, input]);
  const [answer, setAnswer] = useHistoryState<Answer<N> | undefined>(question, undefined);
  const [error, setError] = useState<string>();
  const [attempt, setAttempt] = useState(0);
  const previous = useRef(answer);
  if (answer !== undefined || error) previous.current = answer;

  useEffect(() => {
    setError(undefined);
    if (answer !== undefined) return;
    const leave = new AbortController();
    ask(name, input, leave.signal).then(setAnswer, ({ message }) => leave.signal.aborted || setError(message));
    return () => leave.abort();
  }, [question, currentRoute().entry, attempt]);

  const loading = answer === undefined && !error;
  return { answer: previous.current, error, loading, retry: () => setAttempt(attempt + 1) };
}

const POLL_MS = 1500;
/** A poll that takes longer than this is reported. */
const PATIENCE_MS = 6000;
/** A slow server is asked less often, so that polling takes at most a fifth of its time. */
const REST_FACTOR = 4;
const HIDDEN_FACTOR = 10;

/** Runs `load` again and again, and at once when `restartOn` changes. A banner shows while it fails or hangs. */
export function usePolling(load: (signal: AbortSignal) => Promise<void>, restartOn: unknown[]): void {
  const latest = useRef(load);
  latest.current = load;
  useEffect(() => {
    const leave = new AbortController();
    const { signal } = leave;
    const report = (problem?: string) =>
      setBanner(leave, problem && !signal.aborted ? `${problem} This page may be out of date.` : undefined);
    let timer: number | undefined;

    async function poll() {
      clearTimeout(timer);
      timer = undefined;
      const start = performance.now();
      const patience = setTimeout(() => report(NO_ANSWER), PATIENCE_MS);
      const error = await latest.current(signal).catch((error: ServerError) => error);
      clearTimeout(patience);
      // A lapsed sign-in has a page of its own.
      report(error && error.status !== 401 ? error.message : undefined);
      if (signal.aborted) return;
      const rest = error ? 0 : (performance.now() - start) * REST_FACTOR;
      timer = window.setTimeout(poll, Math.max(rest, POLL_MS * (document.hidden ? HIDDEN_FACTOR : 1)));
    }
    document.addEventListener('visibilitychange', () => timer !== undefined && poll(), { signal });
    poll();
    return () => {
      leave.abort();
      clearTimeout(timer);
      report();
    };
  }, restartOn);
}

export interface Task {
  /** What is under way, in words. */
  doing?: string;
  error?: string;
  /** New work takes the place of what is under way, so a request that hangs holds up nothing. */
  run(doing: string, work: (signal: AbortSignal) => Promise<unknown>): Promise<void>;
  dismiss(): void;
}

/** Work that a person starts, with what went wrong kept for showing. */
export function useTask(): Task {
  const running = useRef<AbortController | undefined>(undefined);
  const [state, setState] = useState<Pick<Task, 'doing' | 'error'>>({});
  return {
    ...state,
    async run(doing, work) {
      running.current?.abort();
      const request = new AbortController();
      running.current = request;
      setState({ doing });
      const error = await work(request.signal).then(
        () => undefined,
        (error: Error) => error.message,
      );
      if (!request.signal.aborted) setState({ error });
    },
    dismiss: () => setState(({ doing }) => ({ doing })),
  };
}
