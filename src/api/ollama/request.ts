import type { JsonObject } from '../../schema/json.ts';
import type { RequestHead } from '../request.ts';

/** Ollama has no tool choice. Nothing there is bound to the tool list, so `none` is said by leaving it out. */
export function ollamaRequest({ model, system, tools, toolChoice, stream }: RequestHead): JsonObject {
  if (toolChoice !== 'auto' && toolChoice !== 'none') {
    throw new TypeError("Ollama can't force a tool call. Use toolChoice 'auto', and ask for the call in the prompt.");
  }
  return {
    model,
    stream,
    // Ollama would otherwise drop the oldest text when its context is full, and not say so.
    truncate: false,
    shift: false,
    ...(system && { messages: [{ role: 'system', content: system }] }),
    ...(tools.length > 0 && toolChoice === 'auto' && { tools }),
  };
}
