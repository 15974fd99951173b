import { createParser } from 'eventsource-parser';
import { inBackground, startTimer } from '../../gate/time.ts';
import { ModelError } from '../model.ts';

const MAX_RESPONSE_BYTES = 128 * 1024 * 1024;
const CLOSING_GRACE_MS = 200;

/** Takes a body's text in pieces, and passes on the text of each event. */
export type Framing = (onEvent: (text: string, name?: string) => void) => (piece: string) => void;

export const serverSentEvents: Framing = (onEvent) =>
  createParser({ onEvent: ({ data, event }) => onEvent(data, event) }).feed;

export const jsonLines: Framing = (onEvent) => {
  let start = '';
  return (piece) => {
    const lines = piece.split('\n');
    lines[0] = start + lines[0];
    start = lines.pop() ?? '';
    for (const line of lines) if (line.trim()) onEvent(line);
  };
};

/** Passes on a body's text as it comes, until it ends, the request is aborted, or `onText` says that it has all. */
export async function readBody(
  response: Response,
  signal: AbortSignal,
  onText: (piece: string) => boolean,
): Promise<void> {
  if (response.body === null) return;
  if (!response.body?.getReader) {
    throw new ModelError("The model's fetch must give a standard Response, such as Response.json(body).", {
      kind: 'fatal',
    });
  }
  const reader = response.body.getReader();
  const decoder = new TextDecoder();
  const cancel = () => void reader.cancel().catch(() => {});
  let bytes = 0;
  // An injected fetch may not follow the signal.
  signal.addEventListener('abort', cancel);
  try {
    signal.throwIfAborted();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      bytes += chunk.value.length;
      if (bytes > MAX_RESPONSE_BYTES)
        throw new ModelError('The response is over the limit of 128 MiB.', { kind: 'fatal' });
      if (!onText(decoder.decode(chunk.value, { stream: true }))) continue;
      // Cancelling would close a connection that can serve the next request, so the server gets a moment to end the body.
      const timer = startTimer(cancel, CLOSING_GRACE_MS);
      inBackground(timer);
      reader.read().then(({ done }) => done && clearTimeout(timer), cancel);
      return;
    }
  } catch (error) {
    cancel();
    throw error;
  }
}
