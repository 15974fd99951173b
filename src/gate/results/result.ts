import type { Json } from '../../schema/json.ts';
import type { Schema } from '../../schema/schema.ts';
import { outputSchemaOf } from '../../tool/schemas.ts';
import type { Tool } from '../../tool/tool.ts';
import type { Ending } from '../call/call.ts';
import { failedOrInterrupted, unexpected } from '../call/endings.ts';
import type { Reply } from '../outcome.ts';
import { describeBlock, repeatData } from './blocks.ts';
import { type ContentBlock, isToolContent, isToolError, ToolError } from './content.ts';
import { toJson } from './to-json.ts';

/**
 * A piece of what the model reads. Data stays data until the end, so that its fields can be told apart. Only the
 * handler's own data has a `schema`, which may mark fields as secret.
 */
export type Part = ContentBlock | { type: 'data'; data: Json; schema?: Schema };

/** What came of a handler. Each transform takes one and gives the next. */
export interface Result {
  readonly status: Reply['status'];
  /** What the model reads, before it is cut. */
  readonly parts: readonly Part[];
  /** What the handler returned, if it did: as it was, as parts, and its data as JSON. */
  readonly returned?: { value: unknown; parts: readonly Part[]; data: Json | undefined; structured: boolean };
  /** Whether a write took effect, if that is known. */
  readonly applied?: boolean;
  readonly thrown?: Ending['thrown'];
}

export type HandlerEnd = { threw: false; value: unknown } | { threw: true; error: unknown };

const NOTHING: Part = { type: 'text', text: 'Done. The tool returned nothing.' };

export function failure({ status, text }: Pick<Reply, 'status' | 'text'>, more?: Partial<Result>): Result {
  return { ...more, status, parts: [{ type: 'text', text }] };
}

/** The handler returned, but the model can't be given what it returned. */
export function unusable({ effect }: Tool, why: string, more?: Partial<Result>): Result {
  const ran = effect === 'write' ? 'The tool ran and took effect, so do not repeat the call. But' : 'The tool ran, but';
  return failure({ status: 'failed', text: `${ran} its result can't be used. ${why}` }, { ...more, applied: true });
}

export function unusableAfter(tool: Tool, error: unknown, returned?: Result['returned']): Result {
  const { thrown, sentence } = unexpected(error);
  return unusable(tool, sentence, { thrown, returned });
}

export function resultOf(tool: Tool, end: HandlerEnd): Result {
  if (end.threw) return resultOfError(tool, end.error);
  try {
    const { value } = end;
    const { parts, data } = render(value, outputSchemaOf(tool));
    const structured = tool.outputSchema !== undefined || (isToolContent(value) && data !== undefined);
    return { status: 'ok', parts, returned: { value, parts, data, structured }, applied: true };
  } catch (error) {
    return unusableAfter(tool, error);
  }
}

function resultOfError({ effect }: Tool, error: unknown): Result {
  const { thrown, sentence } = unexpected(error);
  if (!isToolError(error))
    return failure(failedOrInterrupted(effect, `The tool failed with an internal error. ${sentence}`), { thrown });
  const text = error.message || 'The tool refused this call.';
  // The record has the message as its reason, so the error gets a reference only if it has a cause to describe.
  const more = { thrown: error.cause === undefined ? { error } : thrown };
  if (error.mayHaveApplied) return failure(failedOrInterrupted(effect, text), more);
  if (!error.notRun) return failure({ status: 'failed', text }, { ...more, applied: false });
  // Another handler may throw this outcome's error after work of its own, and must not free its key by that.
  const plain = Object.assign(new ToolError(error.message, { cause: error.cause }), { stack: error.stack });
  return failure({ status: 'not_run', text }, { thrown: { ...more.thrown, error: plain }, applied: false });
}

/** Turns a value into parts, and gives its data as JSON. It throws if the value is not data. */
export function render(value: unknown, schema?: Schema): { parts: Part[]; data: Json | undefined } {
  if (value === undefined) return { parts: [NOTHING], data: undefined };
  if (typeof value === 'function') throw new TypeError('The result is a function. Call it, and return what it gives.');
  if (!isToolContent(value)) {
    const data = toJson(value);
    return { parts: [{ type: 'data', data, schema }], data };
  }
  const blocks = toJson(value.blocks) as ContentBlock[];
  // This throws on a block of an unknown type.
  for (const block of blocks) describeBlock(block);
  const data = value.data === undefined ? undefined : toJson(value.data);
  const parts: Part[] =
    data === undefined || repeatData(blocks, data) ? blocks : [...blocks, { type: 'data', data, schema }];
  return { parts: parts.length > 0 ? parts : [NOTHING], data };
}
