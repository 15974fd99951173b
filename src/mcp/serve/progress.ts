import type { ServerContext } from '@modelcontextprotocol/server';
import type { Progress } from '../../tool/tool.ts';

/** Tells a client how one call is getting on. The protocol wants each figure above the last. */
export interface Reporter {
  /** One step of waiting. */
  waiting(message: string): void;
  /** The handler's own figures, counted on from the steps of waiting. */
  running(update: Progress): void;
}

/** `undefined` if the client did not ask for progress. */
export function reporterFor({ _meta, notify }: ServerContext['mcpReq']): Reporter | undefined {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let waited = 0;
  let last = Number.NEGATIVE_INFINITY;
  const send = (update: Progress) => {
    if (!(update.progress > last)) return;
    last = update.progress;
    // This fails only if the client has gone.
    notify({ method: 'notifications/progress', params: { progressToken, ...update } }).catch(() => {});
  };
  return {
    waiting: (message) => send({ progress: waited++, message }),
    running: ({ progress, total, message }) =>
      send({ progress: waited + progress, total: total === undefined ? undefined : waited + total, message }),
  };
}
