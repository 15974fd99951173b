import { checkIdentity } from '../gate/caller.ts';
import { checkTexts } from '../gate/provenance/written-values.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import type { LoopOptions } from './types.ts';

export const DEFAULT_MAX_STEPS = 20;

/** A misspelt `caller` or `onCheckpoint` must not be taken for none. */
const OPTIONS = Object.keys({
  model: true,
  toolbox: true,
  prompt: true,
  whileWaiting: true,
  stored: true,
  conversation: true,
  conversationId: true,
  system: true,
  userMessages: true,
  trustedText: true,
  caller: true,
  context: true,
  maxSteps: true,
  toolChoice: true,
  output: true,
  stream: true,
  signal: true,
  onEvent: true,
  onCheckpoint: true,
} satisfies Record<keyof LoopOptions, true>);

export function checkOptions(options: LoopOptions): void {
  // The nearest option by name is `userMessages`, which the model never reads and provenance trusts.
  if (Object.hasOwn(options, 'messages')) {
    throw new TypeError(
      "runLoop takes no `messages`. Pass a `prompt`, and to continue, the last result's `conversation`.",
    );
  }
  refuseUnknownFields(options, OPTIONS, 'runLoop');
  const {
    model,
    prompt,
    conversation,
    conversationId,
    stored = false,
    whileWaiting = 'cancel',
    caller,
    maxSteps = DEFAULT_MAX_STEPS,
  } = options;
  if (typeof model?.send !== 'function')
    throw new TypeError("Pass a model from 'toolcrib/models', such as anthropic({ model }).");
  if (prompt === undefined ? !conversation && !stored : typeof prompt !== 'string' || !prompt.trim()) {
    throw new TypeError('Pass a prompt that is text and not blank, or a conversation to resume.');
  }
  if (caller !== undefined) checkIdentity(caller, 'caller');
  if (conversationId !== undefined && (typeof conversationId !== 'string' || conversationId === '')) {
    throw new TypeError('`conversationId` must be a string that is not empty.');
  }
  checkTexts(options);
  if (typeof stored !== 'boolean') throw new TypeError('`stored` is true or false.');
  if (stored && (conversation !== undefined || conversationId === undefined)) {
    throw new TypeError(
      'With `stored: true`, name the conversation with `conversationId`, and pass no `conversation`.',
    );
  }
  if (whileWaiting !== 'cancel' && whileWaiting !== 'keep')
    throw new TypeError("`whileWaiting` is 'cancel' or 'keep'.");
  if (!(maxSteps >= 1)) throw new TypeError('maxSteps must be 1 or more.');
}
