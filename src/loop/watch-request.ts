import { ABORTED, startTimer } from '../gate/time.ts';

type Send<T> = (signal: AbortSignal, onActivity: () => void) => Promise<T>;

/**
 * Makes one request, and aborts it when `signal` does or there has been no activity for `idleMs`. It then gives
 * `ABORTED` at once, since a model may not follow its signal.
 */
export async function watchRequest<T>(
  send: Send<T>,
  idleMs: number,
  signal: AbortSignal | undefined,
): Promise<T | typeof ABORTED> {
  const controller = new AbortController();
  let stopWaiting: (end: typeof ABORTED) => void;
  const stop = () => {
    stopWaiting(ABORTED);
    controller.abort();
  };
  let activeAt = Date.now();
  const onActivity = () => {
    activeAt = Date.now();
  };
  let timer = startTimer(function check() {
    const left = activeAt + idleMs - Date.now();
    if (left > 0) timer = startTimer(check, left);
    else stop();
  }, idleMs);
  signal?.addEventListener('abort', stop);
  try {
    return await new Promise((resolve, reject) => {
      stopWaiting = resolve;
      Promise.resolve(send(controller.signal, onActivity)).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
  }
}
