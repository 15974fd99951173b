import { createParser } from 'eventsource-parser';
import { ModelError, type ModelRequest } from '../model.ts';

const MAX_RESPONSE_BYTES = 128 * 1024 * 1024;

/** Takes a body's text in pieces, and passes on the JSON text of each event. */
export type Framing = (onEvent: (text: string, name?: string) => void) => (piece: string) => void;

export const serverSentEvents: Framing = (onEvent) =>
  createParser({ onEvent: ({ data, event }) => data.trim() && data !== '[DONE]' && onEvent(data, event) }).feed;

export const jsonLines: Framing = (onEvent) => {
  let start = '';
  return (piece) => {
    const lines = piece.split('\n');
    lines[0] = start + lines[0];
    start = lines.pop() ?? '';
    for (const line of lines) if (line.trim()) onEvent(line);
  };
};

/** Passes on a body's text as it comes, until it ends or the request is aborted. */
export async function readBody(
  response: Response,
  request: ModelRequest,
  onText: (piece: string) => void,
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
  request.signal.addEventListener('abort', cancel);
  try {
    request.signal.throwIfAborted();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      request.onActivity();
      bytes += chunk.value.length;
      if (bytes > MAX_RESPONSE_BYTES)
        throw new ModelError('The response is over the limit of 128 MiB.', { kind: 'fatal' });
      onText(decoder.decode(chunk.value, { stream: true }));
    }
  } catch (error) {
    cancel();
    throw error;
  }
}
