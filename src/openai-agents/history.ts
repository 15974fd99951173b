import type { AgentInputItem, protocol } from '@openai/agents';
import { parseObject } from '../api/echo.ts';
import type { FrameworkCall, HistoryEntry } from '../frameworks/history.ts';

export function callOf({ callId, name, arguments: text }: protocol.FunctionCallItem): FrameworkCall {
  return { id: callId, name, arguments: parseObject(text) ?? text };
}

export function historyOf(input: string | readonly AgentInputItem[]): HistoryEntry[] {
  if (typeof input === 'string') return [{ type: 'user', text: input }];
  return input.flatMap((item): HistoryEntry[] => {
    if (item.type === 'function_call_result') return [{ type: 'result', id: item.callId }];
    if (item.type === 'function_call') return [lazyCall(item)];
    if (!('role' in item) || (item.role !== 'user' && item.role !== 'assistant')) return [];
    const parts = typeof item.content === 'string' ? [{ text: item.content }] : item.content;
    return parts.flatMap((part) => ('text' in part && part.text ? { type: item.role, text: part.text } : []));
  });
}

/** The arguments of earlier calls are needed only by a rule that reads the history. */
const lazyCall = (item: protocol.FunctionCallItem): HistoryEntry => ({
  type: 'call',
  get call() {
    return callOf(item);
  },
});
