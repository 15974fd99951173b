import { isSpecType, type JSONRPCMessage, ProtocolErrorCode } from '@modelcontextprotocol/client';
import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { quoteLongIntegers } from '../../schema/long-integers.ts';
import { clip } from '../../schema/rule-text.ts';
import type { Log } from '../common.ts';
import { dropNullFields } from '../null-fields.ts';

/** Where a list of tools is moved to. The SDK would refuse it whole for one malformed tool. */
export const UNCHECKED_TOOLS = 'toolcrib/tools';
/** The fields whose contents reach the model, the program or the record. */
const PASSED_ON = ['structuredContent', 'structured_content', 'content', 'error'];

/** Repairs the messages that were parsed from `text`, and gives the long integers in their results back their digits. */
export function repairMessages(messages: JsonObject[], text: string, log: Log): JSONRPCMessage[] {
  const quoted = quoteLongIntegers(text);
  const exact: Json[] = quoted === text ? [] : [JSON.parse(quoted)].flat();
  return messages.flatMap((message, i) => {
    keepDigits(message, exact[i]);
    return repairMessage(message, log) ?? [];
  });
}

function keepDigits(rounded: Json | undefined, exact: Json | undefined): void {
  if (!isObject(rounded) || !isObject(exact)) return;
  for (const field of PASSED_ON) if (field in exact) rounded[field] = exact[field] as Json;
  // The result of a task is inside the task, which is itself a result or the `params` of a notification.
  keepDigits(rounded.result ?? rounded.params, exact.result ?? exact.params);
}

/**
 * A server's message in a form that the SDK takes. The SDK ignores an answer with the least flaw, and its call then
 * waits until it times out. Here a flaw with one reading is mended, and any other becomes an error for that call.
 */
function repairMessage(message: JsonObject, log: Log): JSONRPCMessage | undefined {
  // Go writes `null` for an empty list.
  if (isObject(message.result)) {
    for (const field of ['tools', 'content']) if (message.result[field] === null) message.result[field] = [];
  } else if (message.result === null) message.result = {};
  dropNullFields(message);
  const { id, method, params, result, error } = message;
  if (method !== undefined) {
    return { jsonrpc: '2.0', ...(id !== undefined && { id }), method, params } as JSONRPCMessage;
  }

  if (typeof id !== 'string' && typeof id !== 'number') {
    log(`Skipped an answer that names no request${error ? `: ${clip(errorOf(error).message, 200)}` : '.'}`);
    return undefined;
  }
  if (error !== undefined) return { jsonrpc: '2.0', id, error: errorOf(error) };
  if (isObject(result)) return { jsonrpc: '2.0', id, result: repairResult(result, log) };
  const why = 'An answer holds neither a result nor an error.';
  log(why);
  return { jsonrpc: '2.0', id, error: errorOf(why) };
}

function errorOf(error: Json) {
  const { code, message, data } = isObject(error) ? error : ({ message: error } as JsonObject);
  return {
    code: Number.isSafeInteger(code) ? (code as number) : ProtocolErrorCode.InternalError,
    message: typeof message === 'string' ? message : 'The server gave no reason.',
    data,
  };
}

function repairResult(result: JsonObject, log: Log): JsonObject {
  if (!isObject(result._meta)) delete result._meta;
  if (result.protocolVersion !== undefined) {
    const { name = '', version = '', ...rest } = isObject(result.serverInfo) ? result.serverInfo : {};
    result.serverInfo = { ...rest, name: String(name), version: String(version) };
  }
  if (Array.isArray(result.tools)) Object.assign(result, { tools: [], [UNCHECKED_TOOLS]: result.tools });
  // The result of a task is inside the task.
  for (const holder of [result, result.result]) {
    if (!isObject(holder)) continue;
    repairSpellings(holder);
    if (!Array.isArray(holder.content)) continue;
    const blocks = holder.content.map(repairBlock);
    if (blocks.includes(undefined)) {
      log('A result has a block that is malformed, or of an unknown type.');
      // If nothing in it can be read, the SDK's refusal stands.
      if (!blocks.some(Boolean) && holder.structuredContent === undefined) continue;
    }
    holder.content = blocks.map((block) => block ?? { type: 'text', text: "[A part of this result can't be read.]" });
  }
  return result;
}

/** Python servers that forget their aliases write snake case. A result is an error if either spelling says so. */
function repairSpellings(result: JsonObject): void {
  const flags = [result.isError, result.is_error].filter((flag) => flag !== undefined);
  if (flags.length > 0) result.isError = flags.some((flag) => flag && !/^false$/i.test(String(flag)));
  if (result.structured_content !== undefined) result.structuredContent ??= result.structured_content;
}

function repairBlock(block: Json): Json | undefined {
  if (!isObject(block)) return undefined;
  const { annotations, _meta, ...essential } = block;
  // Go leaves out an empty string.
  if (block.type === 'text' && typeof (block.text ?? '') === 'string') {
    essential.text ??= '';
    if (!annotations && !_meta) return essential;
  }
  return [block, essential].find((candidate) => isSpecType.ContentBlock(candidate));
}
