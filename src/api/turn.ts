import type { Json, JsonObject } from '../schema/json.ts';

/** A call as the model wrote it. `arguments` is an object or JSON text. Gemini and Ollama may give no id. */
export interface Call {
  id?: string;
  name: string;
  arguments: Json;
}

export interface Image {
  mimeType: string;
  /** Base64. */
  data: string;
}

/** What the model is told about one call. */
export interface Reply {
  text: string;
  isError: boolean;
  images?: Image[];
}

export type Answered = Call & { reply: Reply };

/** Every stop reason of every API comes down to one of these. Calls run only when the turn is `complete`. */
export type Stop =
  | 'complete'
  /** The server paused its own tools, or the model gave only commentary. Either goes on when it gets the turn back. */
  | 'unfinished'
  | 'cut_off'
  | 'refused'
  /** The model wrote a call that could not be read, or nothing at all. The turn stays out of the history. */
  | 'garbled'
  /** The server gave up. The turn stays out of the history. */
  | 'failed';

/**
 * Token counts.
 *
 * `inputTokens` includes those read from a cache or written to one.
 */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
}

/** One response of a model. */
export interface Turn {
  /** The same each time this response is read, and different for another. '' if the API gave no id. */
  id: string;
  /** What goes into the history: the response's own words, changed only where the API would refuse them. */
  messages: JsonObject[];
  calls: Call[];
  text: string;
  stop: Stop;
  /** The stop reason in the API's own words. */
  reason: string;
  usage: Usage;
  /** What to tell the model about a `garbled` turn, if sending the same request again would not do. */
  complaint?: string;
  /** The id of the model, if the response names it. */
  model?: string;
  /** Where the server has run code. The next request must name it. */
  container?: Container;
  /** The server is still working on this response, as a background job. */
  isQueued?: boolean;
}

export interface Container {
  id: string;
  /** ISO 8601, or ''. */
  expiresAt: string;
}

/** A turn as its format reads it, with the signs of a call that did not arrive as one. */
export interface ReadTurn extends Turn {
  /** The response holds a call of a kind that we can't answer, or in a choice that we don't read. */
  hasOtherCall?: boolean;
  thinking?: string;
  /** It holds something that is neither text nor thinking, such as an image or the work of a server's tool. */
  hasOtherContent: boolean;
  /** The model only said what it is about to do. */
  isCommentary?: boolean;
}

/** Whether the model was offered a tool under this name. */
export type IsTool = (wireName: string) => boolean;

/** One API's history format. */
export interface Format {
  user(text: string): JsonObject;
  /** Gives `undefined` for what is no response of this API. `ids` holds the call ids in use, and gains the new ones. */
  read(response: JsonObject, ids: CallIds, isTool: IsTool): ReadTurn | undefined;
  results(calls: Answered[]): JsonObject[];
  /** A message with `note` in place of the images of its results, and those images as the API writes them. */
  takeImages(message: JsonObject, note: string): { rest: JsonObject; images: Json[] };
  /** The calls that a message of the history makes. */
  callsIn(message: JsonObject): Call[];
  /** The calls that it answers. */
  answersIn(message: JsonObject): { id?: string; name?: string }[];
  /** Where all results of a turn share one message: the field that lists them. */
  resultsField?: string;
  /** The API documents an empty turn after tool results as a normal end. */
  mayEndEmpty?: boolean;
}

/** The call ids that are in use. */
export type CallIds = Pick<Set<string>, 'has' | 'add'>;
