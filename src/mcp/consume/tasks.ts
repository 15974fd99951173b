import { setTimeout } from 'node:timers/promises';
import {
  type CallToolRequest,
  type CallToolResult,
  type Client,
  ProtocolError,
  type RequestOptions,
  specTypeSchemas,
} from '@modelcontextprotocol/client';
import type { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { isObject, type JsonObject } from '../../schema/json.ts';
import type { RunContext } from '../../tool/tool.ts';
import { ANY_RESULT } from './list.ts';
import { declineAll } from './questions.ts';

const MIN_POLL_MS = 50;
const DEFAULT_POLL_MS = 1000;
const MAX_POLL_MS = 60_000;

/** Waits for a task of the 2026 revision. */
export function waitForTask(
  tasks: TasksClientExtension,
  taskId: string,
  call: RunContext,
  questions: string[],
): Promise<CallToolResult> {
  const { signal } = call;
  const answered = new Set<string>();
  let polls = 0;
  const wait = async () => {
    const ended = await tasks.waitFor(taskId, {
      signal,
      async onUpdate(task) {
        if (task.statusMessage) call.progress({ progress: ++polls, message: task.statusMessage });
        if (task.status !== 'input_required') return;
        const open = Object.entries(task.inputRequests).filter(([key]) => !answered.has(key));
        for (const [key] of open) answered.add(key);
        if (open.length > 0) await tasks.update(taskId, declineAll(Object.fromEntries(open), questions), { signal });
      },
    });
    if (ended.status === 'completed') return { content: [], ...ended.result } as CallToolResult;
    if (ended.status === 'failed') throw new ProtocolError(ended.error.code, ended.error.message);
    throw new Error('The server cancelled the task.');
  };
  return cancelOnError(wait(), () => tasks.cancel(taskId));
}

// The 2025 revision has tasks of another design, for which the SDK has no client.

export function startLegacyTask(client: Client, params: CallToolRequest['params'], options: RequestOptions) {
  return client.request({ method: 'tools/call', params: { ...params, task: {} } }, ANY_RESULT, options);
}

export async function waitForLegacyTask(
  client: Client,
  answer: JsonObject,
  call: RunContext,
  options: RequestOptions,
): Promise<CallToolResult> {
  const { task: created } = answer;
  if (!isObject(created)) throw new Error('The server lists this tool as a task, and answered with none.');
  const params = { taskId: created.taskId };
  const wait = async () => {
    // `tasks/result` would wait by itself, but no HTTP request may stay open for that long.
    for (let task = created, polls = 1; task.status === 'working'; polls++) {
      if (typeof task.statusMessage === 'string') call.progress({ progress: polls, message: task.statusMessage });
      const pause = Math.min(Math.max(Number(task.pollInterval) || DEFAULT_POLL_MS, MIN_POLL_MS), MAX_POLL_MS);
      await setTimeout(pause, undefined, { signal: call.signal });
      task = await client.request({ method: 'tasks/get', params }, ANY_RESULT, options);
    }
    // This is also how the questions of a task arrive.
    return client.request({ method: 'tasks/result', params }, specTypeSchemas.CallToolResult, options);
  };
  return cancelOnError(wait(), () => client.request({ method: 'tasks/cancel', params }, ANY_RESULT, { timeout: 1000 }));
}

/** Nobody will read the result of a task that we stop waiting for. */
function cancelOnError<T>(waiting: Promise<T>, cancel: () => Promise<unknown>): Promise<T> {
  return waiting.catch((error) => {
    cancel().catch(() => {});
    throw error;
  });
}
