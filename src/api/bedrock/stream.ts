import { isObject, type Json, type JsonObject } from '../../schema/json.ts';
import { asObject, asObjects, asText } from '../fields.ts';
import type { Assembler, StreamListener } from '../request.ts';
import { StreamedArguments } from '../streamed-arguments.ts';
import { isOurCall } from './format.ts';

function extendReasoning(block: JsonObject, { text, signature, redactedContent }: JsonObject): void {
  const before = asObject(block.reasoningContent);
  if (redactedContent) {
    const bytes = atob(asText(before.redactedContent)) + atob(asText(redactedContent));
    block.reasoningContent = { redactedContent: btoa(bytes) };
    return;
  }
  const reasoningText = asObject(before.reasoningText);
  reasoningText.text = asText(reasoningText.text) + asText(text);
  if (signature) reasoningText.signature = asText(reasoningText.signature) + asText(signature);
  block.reasoningContent = { reasoningText };
}

/** Takes the events of `converseStream`. A call's `input` is left as text for the gate to judge. */
export function assembleBedrock(listener: StreamListener): Assembler {
  const blocks = new Map<Json | undefined, JsonObject>();
  const calls = new Map<Json | undefined, number>();
  const inputs = new Map<JsonObject, StreamedArguments>();
  let stopReason = '';
  let usage: JsonObject = {};

  function start({ contentBlockIndex: index, start }: JsonObject): void {
    const block = asObject(start);
    blocks.set(index, block);
    if (!isObject(block.toolUse) || !isOurCall(block.toolUse)) return;
    listener.callStart(calls.size, asText(block.toolUse.name));
    calls.set(index, calls.size);
  }

  function extend({ contentBlockIndex: index, delta }: JsonObject): void {
    const { text, toolUse, toolResult, reasoningContent } = asObject(delta);
    // Only a tool's block has an opening event.
    const block = blocks.get(index) ?? {};
    blocks.set(index, block);
    if (typeof text === 'string') {
      block.text = asText(block.text) + text;
      listener.text(text);
    } else if (isObject(reasoningContent)) {
      extendReasoning(block, reasoningContent);
    } else if (isObject(block.toolResult)) {
      block.toolResult.content = [...asObjects(block.toolResult.content), ...asObjects(toolResult)];
    } else if (isObject(block.toolUse)) {
      const args = inputs.get(block.toolUse) ?? new StreamedArguments();
      inputs.set(block.toolUse, args);
      listener.callText(calls.get(index) ?? -1, args.add(asText(asObject(toolUse).input)));
    }
  }

  return {
    add(event) {
      if (isObject(event.contentBlockStart)) start(event.contentBlockStart);
      if (isObject(event.contentBlockDelta)) extend(event.contentBlockDelta);
      if (isObject(event.messageStop)) stopReason = asText(event.messageStop.stopReason);
      if (isObject(event.metadata)) usage = asObject(event.metadata.usage);
    },
    response() {
      for (const [toolUse, args] of inputs) toolUse.input = args.text;
      const content = [...blocks.values()].filter((block) => Object.keys(block).length > 0);
      return stopReason ? { output: { message: { role: 'assistant', content } }, stopReason, usage } : undefined;
    },
  };
}
