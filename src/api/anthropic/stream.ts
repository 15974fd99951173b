import type { Json, JsonObject } from '../../schema/json.ts';
import { asObject, asObjects, asText } from '../fields.ts';
import type { Assembler, StreamListener } from '../request.ts';
import { StreamedArguments } from '../streamed-arguments.ts';

interface OpenBlock {
  block: JsonObject;
  /** Its number among the calls. */
  call?: number;
  args?: StreamedArguments;
}

/** In a later event, null means that there is no news. */
const withoutNulls = (fields: Json | undefined) =>
  Object.fromEntries(Object.entries(asObject(fields)).filter(([, value]) => value !== null));

/** A streamed `input` is left as text, so that the gate judges what the model wrote and not a parser's reading of it. */
export function assembleAnthropic(listener: StreamListener): Assembler {
  let message: JsonObject = {};
  let usage: JsonObject = {};
  let stopped = false;
  let calls = 0;
  const blocks: OpenBlock[] = [];
  const open = new Map<Json | undefined, OpenBlock>();

  function start(index: Json | undefined, block: JsonObject): void {
    const before = open.get(index)?.block;
    // One id at one index is one call, however often it is opened.
    if (block.id && block.id === before?.id && block.name === before.name) {
      if (Object.keys(asObject(block.input)).length > 0) before.input = asObject(block.input);
      return;
    }
    const call = block.type === 'tool_use' ? calls++ : undefined;
    const opened = { block, call };
    blocks.push(opened);
    open.set(index, opened);
    if (call !== undefined) listener.callStart(call, asText(block.name));
  }

  function extend(target: OpenBlock, delta: JsonObject): void {
    const { block, call } = target;
    if (delta.type === 'citations_delta') block.citations = [...asObjects(block.citations), asObject(delta.citation)];
    if (delta.type === 'thinking_delta') block.thinking = asText(block.thinking) + asText(delta.thinking);
    if (delta.type === 'signature_delta') block.signature = asText(block.signature) + asText(delta.signature);
    if (delta.type === 'compaction_delta') {
      for (const field of ['content', 'encrypted_content']) if (field in delta) block[field] = delta[field] ?? null;
    }
    if (delta.type === 'text_delta') {
      block.text = asText(block.text) + asText(delta.text);
      listener.text(asText(delta.text));
    }
    if (delta.type === 'input_json_delta' && delta.partial_json) {
      target.args ??= new StreamedArguments();
      const fresh = target.args.add(asText(delta.partial_json));
      if (call !== undefined) listener.callText(call, fresh);
    }
  }

  return {
    add(event) {
      if (event.type === 'message_start') {
        message = asObject(event.message);
        usage = asObject(message.usage);
        for (const [index, block] of asObjects(message.content).entries()) start(index, block);
      } else if (event.type === 'content_block_start') {
        start(event.index, asObject(event.content_block));
      } else if (event.type === 'content_block_delta') {
        const target = open.get(event.index);
        if (target) extend(target, asObject(event.delta));
      } else if (event.type === 'message_delta') {
        message = { ...message, ...withoutNulls(event.delta) };
        usage = { ...usage, ...withoutNulls(event.usage) };
      } else if (event.type === 'message_stop') stopped = true;
    },
    hasEnded: () => stopped,
    response(sawDone) {
      if (!stopped && !(sawDone && message.stop_reason)) return undefined;
      const content = blocks.map(({ block, args }) => (args && !args.isEmpty ? { ...block, input: args.text } : block));
      return { ...message, content, usage };
    },
  };
}
