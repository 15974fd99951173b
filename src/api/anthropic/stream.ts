import type { Json, JsonObject } from '../../schema/json.ts';
import { asObject, asObjects, asText } from '../fields.ts';
import type { Assembler, StreamListener } from '../request.ts';

/** A streamed `input` is left as text, so that the gate judges what the model wrote and not a parser's reading of it. */
export function assembleAnthropic(listener: StreamListener): Assembler {
  let message: JsonObject = {};
  let usage: JsonObject = {};
  let stopped = false;
  let calls = 0;
  const content: JsonObject[] = [];
  const open = new Map<Json | undefined, { block: JsonObject; call?: number }>();

  function start(index: Json | undefined, block: JsonObject): void {
    const call = block.type === 'tool_use' ? calls++ : undefined;
    content.push(block);
    open.set(index, { block, call });
    if (call !== undefined) listener.callStart(call, asText(block.name));
  }

  function extend({ block, call }: { block: JsonObject; call?: number }, delta: JsonObject): void {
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
      block.input = asText(block.input) + asText(delta.partial_json);
      if (call !== undefined) listener.callText(call, asText(delta.partial_json));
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
        message = { ...message, ...asObject(event.delta) };
        const counted = Object.entries(asObject(event.usage)).filter(([, count]) => count !== null);
        usage = { ...usage, ...Object.fromEntries(counted) };
      } else if (event.type === 'message_stop') stopped = true;
    },
    response: () => (stopped ? { ...message, content, usage } : undefined),
  };
}
