// A response comes from outside, so a field of the wrong type reads as an empty one.
import { isObject, type Json, type JsonObject, own } from '../schema/json.ts';
import type { Image, Stop } from './turn.ts';

export const asObject = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});
export const asText = (value: Json | undefined): string => (typeof value === 'string' ? value : '');
export const asCount = (value: Json | undefined): number => (typeof value === 'number' ? value : 0);
export const asObjects = (value: Json | undefined): JsonObject[] =>
  Array.isArray(value) ? value.filter((item) => isObject(item)) : [];

/** The `text` of some blocks, joined. */
export const textOf = (blocks: JsonObject[]): string => blocks.map((block) => asText(block.text)).join('');

/** Compatible servers write `tool_calls` also as `TOOL_CALLS`, `tool-calls` or `toolCalls`. */
export const snakeCase = (reason: string): string => reason.replace(/-|(?<=[a-z])(?=[A-Z])/g, '_').toLowerCase();

/** A reason that we don't know counts as a cut, so that no call runs on it. */
export const stopOf = (stops: Record<string, Stop>, reason: string): Stop =>
  own(stops, reason) ?? own(stops, snakeCase(reason)) ?? 'cut_off';

/** Whether a block of content is a call, in the spelling of any API. A gateway may pass on that of another. */
export const isCallBlock = (block: JsonObject): boolean =>
  /^(tool_use|tool_call|function_call)$/.test(asText(block.type)) || isObject(block.function_call);

/** The id of an API that can do without one. */
export const optionalId = (id: Json | undefined): { id?: string } => (asText(id) ? { id: asText(id) } : {});

export const dataUrl = ({ mimeType, data }: Image): string => `data:${mimeType};base64,${data}`;

/** Where a block's kind is the name of its one field: the blocks of that kind. */
export const fieldsOf = (blocks: Json | undefined, kind: string): JsonObject[] =>
  asObjects(asObjects(blocks).map((block) => block[kind] ?? null));
