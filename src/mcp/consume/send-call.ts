import { setTimeout } from 'node:timers/promises';
import {
  type CallToolRequest,
  type CallToolResult,
  isInputRequiredResult,
  type RequestOptions,
  type Tool as ServerTool,
  specTypeSchemas,
} from '@modelcontextprotocol/client';
import type { RunContext } from '../../tool/tool.ts';
import type { Connection } from './connection.ts';
import type { ListedTool } from './list.ts';
import { declineAll, UnanswerableRequest } from './questions.ts';
import { startLegacyTask, waitForLegacyTask, waitForTask } from './tasks.ts';

/** The gate keeps the time. The SDK's own limit can't be turned off. */
const NO_TIMEOUT = 2 ** 31 - 1;
/** How often a call is continued for a server that answers each time that it needs more. */
const MAX_ROUNDS = 10;
const ROUND_PAUSE_MS = 250;

/** What is known of a call, even if it ends with an error. */
export interface CallState {
  /** The server has begun the call, so a later refusal doesn't mean that it was not run. */
  started: boolean;
  /** It runs as a task, which may do any amount of work before it asks something. */
  isTask: boolean;
  /** The questions that were declined. */
  questions: string[];
}

/** Sends one call and follows it to its result, through the server's questions and tasks. */
export async function sendCall(
  { client, tasks }: Connection,
  { definition: { name, inputSchema }, needsTask }: ListedTool,
  params: CallToolRequest['params'],
  call: RunContext,
  state: CallState,
): Promise<CallToolResult> {
  const options: RequestOptions = {
    timeout: NO_TIMEOUT,
    signal: call.signal,
    onprogress: ({ progress, total, message }) => call.progress({ progress, total, message }),
  };
  if (client.getProtocolEra() === 'legacy') {
    if (!needsTask) return client.request({ method: 'tools/call', params }, specTypeSchemas.CallToolResult, options);
    const answer = await startLegacyTask(client, params, options);
    state.started = state.isTask = true;
    return waitForLegacyTask(client, answer, call, options);
  }

  // From the definition, the SDK mirrors `x-mcp-header` arguments. It gets no `outputSchema`, which the gate checks.
  const callOptions = { ...options, allowInputRequired: true, toolDefinition: { name, inputSchema } as ServerTool };
  let continuation = {};
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const answer = await tasks.callTool({ ...params, ...continuation }, callOptions);
    state.started = true;
    state.isTask = answer.kind === 'task';
    if (answer.kind === 'task') return waitForTask(tasks, answer.task.taskId, call, state.questions);
    const result: unknown = answer.result;
    if (!isInputRequiredResult(result)) return answer.result;
    const inputResponses = declineAll(result.inputRequests ?? {}, state.questions);
    // A server that asks the same again takes no refusal.
    if (new Set(state.questions).size < state.questions.length && round > 0) break;
    if (Object.keys(inputResponses).length === 0) await setTimeout(ROUND_PAUSE_MS, undefined, { signal: call.signal });
    continuation = { inputResponses, requestState: result.requestState };
  }
  throw new UnanswerableRequest();
}
