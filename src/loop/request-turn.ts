import { complaintText, readTurn } from '../api/formats.ts';
import type { StreamListener, ToolChoice } from '../api/request.ts';
import { toolNameOf } from '../api/tool-name.ts';
import type { CallIds, Container, IsTool, Turn } from '../api/turn.ts';
import { ABORTED, millisecondsOf, sleep } from '../gate/time.ts';
import { withAdvice } from './advice.ts';
import { isModelError, type Model, ModelError } from './model.ts';
import type { SentHistory } from './sent-history.ts';
import type { ToolList } from './tool-list.ts';
import { noUsage } from './types.ts';
import { watchRequest } from './watch-request.ts';

const DEFAULT_RETRIES = 3;
const DEFAULT_IDLE_MS = 300_000;
const FIRST_WAIT_MS = 500;
/** A server that asks for a longer wait is not waited for. */
const LONGEST_WAIT_MS = 60_000;

export interface TurnRequest {
  model: Model;
  list: ToolList;
  system: string | undefined;
  history: SentHistory;
  /** The call ids that the history has used. */
  ids: CallIds;
  /** A named choice holds the wire name. */
  toolChoice: ToolChoice;
  /** The container in which the server has run code for this conversation. */
  container?: Container;
  signal: AbortSignal | undefined;
  /** Makes the listener of one streamed attempt. */
  listen?: (() => StreamListener) | undefined;
  /** What was streamed of this turn is void. `reason` has none of the server's words. */
  onRetry?(reason: string, waitMs: number): void;
}

/** Asks the model for one turn, again if need be. It runs no call. */
export async function requestTurn(request: TurnRequest): Promise<Turn | typeof ABORTED> {
  const { model, list, history, signal } = request;
  let { container } = request;
  for (let retries = 0; !signal?.aborted; ) {
    try {
      return await attempt(request, container);
    } catch (error) {
      if (!isModelError(error)) throw error;
      if (error.kind === 'mistake') return unreadableTurn(complaintText(error.message));
      if (error.kind === 'too_strict' && list.loosen()) {
        request.onRetry?.('too many strict tools', 0);
        continue;
      }
      if (isRefusal(error) && history.avoid(error.message)) {
        request.onRetry?.('a message that this model does not take', 0);
        continue;
      }
      if (isRefusal(error) && container && /container/i.test(error.message)) {
        container = undefined;
        request.onRetry?.('the container has gone', 0);
        continue;
      }
      const backoff = Math.min(FIRST_WAIT_MS * 2 ** retries, LONGEST_WAIT_MS) * (1 - Math.random() / 4);
      const waitMs = Math.round(error.retryAfterMs ?? backoff);
      if (
        error.kind !== 'transient' ||
        retries++ >= (model.maxRetries ?? DEFAULT_RETRIES) ||
        waitMs > LONGEST_WAIT_MS
      ) {
        throw withAdvice(error, model, list.compiled.entries, request.toolChoice);
      }
      request.onRetry?.(error.status ? `status ${error.status}` : 'no whole response', waitMs);
      await sleep(waitMs, signal);
    }
  }
  return ABORTED;
}

/** llama.cpp and Ollama refuse with status 500 what a model can't take. */
const isRefusal = ({ kind, status, message }: ModelError) =>
  kind === 'fatal' || (status === 500 && /support|missing data/.test(message));

const withToolNames = (listener: StreamListener, isTool: IsTool): StreamListener => ({
  ...listener,
  callStart: (index, name) => listener.callStart(index, toolNameOf(name, isTool)),
});

async function attempt(request: TurnRequest, container: Container | undefined) {
  const { model, list, system, ids, toolChoice, signal, listen } = request;
  const { messages } = request.history;
  const idleMs = millisecondsOf(model.idleTimeout ?? DEFAULT_IDLE_MS, 'idleTimeout');
  const isTool = (name: string) => list.compiled.find(name) !== undefined || list.stale.has(name);
  const listener = listen && withToolNames(listen(), isTool);
  const { tools, compiled } = list;
  const send = (signal: AbortSignal, onActivity: () => void) =>
    model.send({
      system,
      messages,
      tools,
      compiled,
      toolChoice,
      container: container?.id,
      listener,
      signal,
      onActivity,
    });
  const response = await watchRequest(send, idleMs, signal);
  if (signal?.aborted) return ABORTED;
  if (response === ABORTED) throw new ModelError(`The server was silent for ${idleMs} ms.`, { kind: 'transient' });
  const turn = readTurn(model.api, response, { ids, isTool, toolsOff: toolChoice === 'none', history: messages });
  if (!turn) throw new ModelError(`The answer is no response of the ${model.api} API.`, { kind: 'fatal' });
  // Asking again would start a second job, and pay for it.
  if (turn.isQueued) throw new ModelError(`The response is still running, as a background job.`, { kind: 'fatal' });
  if (turn.stop === 'failed') throw new ModelError(`The response ended as "${turn.reason}".`, { kind: 'transient' });
  turn.container ??= container;
  return turn;
}

function unreadableTurn(complaint: string): Turn {
  const usage = noUsage();
  return { id: '', messages: [], calls: [], text: '', stop: 'garbled', reason: 'unreadable call', usage, complaint };
}
