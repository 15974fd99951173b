import type { JsonObject } from '../schema/json.ts';
import type { IsTool } from './turn.ts';

/** Whether the model must call a tool, and which. */
export type ToolChoice = 'auto' | 'none' | 'required' | { name: string };

/** All of a request but its messages. A named `toolChoice` holds the wire name. */
export interface RequestHead {
  model: string;
  system: string | undefined;
  tools: JsonObject[];
  toolChoice: ToolChoice;
  stream: boolean;
  /** Whether a tool has `strict: false`. */
  hasLooseTool?: boolean;
  /** The container in which the server has run code for this conversation. */
  container?: string;
}

/** Hears a response as it streams. Calls are numbered from 0 in the order in which they start. */
export interface StreamListener {
  /** Commentary is what a model says about its work, apart from its answer. */
  text(text: string, isCommentary?: boolean): void;
  callStart(index: number, wireName: string): void;
  /** The next piece of a call's arguments, as JSON text. */
  callText(index: number, text: string): void;
}

/** Puts stream events together into the response that would have come without streaming. */
export interface Assembler {
  add(event: JsonObject): void;
  /** Whether the API's last event has come, where it has one. A server may leave the stream open after it. */
  hasEnded?(): boolean;
  /** `undefined` unless the response is whole. `sawDone` tells whether the stream ended with `[DONE]`. */
  response(sawDone: boolean, takesNoArguments: IsTool): JsonObject | undefined;
}
