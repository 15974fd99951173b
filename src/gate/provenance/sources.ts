import type { ValidCall } from '../call/call.ts';
import type { Conversation } from '../history/conversation.ts';
import type { Step } from '../history/log.ts';
import type { Transcript } from '../history/transcript.ts';
import type { Registry } from '../registry.ts';
import { StepIndex } from './step-index.ts';
import type { Target } from './targets.ts';
import type { Source } from './types.ts';
import { keyOf, keysOfLink } from './values.ts';
import { WrittenValues } from './written-values.ts';

interface Indexes {
  user: WrittenValues;
  trusted: WrittenValues;
  steps?: StepIndex;
}

/** They go with their transcript, when it is erased or the process lets it go. Toolboxes on one store may differ in labels. */
const kept = new WeakMap<Registry, WeakMap<Transcript, Indexes>>();

function indexesOf(registry: Registry, conversation: Conversation): Indexes {
  const ofToolbox = kept.get(registry) ?? new WeakMap<Transcript, Indexes>();
  kept.set(registry, ofToolbox);
  const transcript = conversation.known ? conversation.transcript : undefined;
  const indexes = (transcript && ofToolbox.get(transcript)) ?? {
    user: new WrittenValues(),
    trusted: new WrittenValues(),
    // With a part of the history missing, an echo can't be told from a result that vouches.
    steps: transcript && new StepIndex(registry, transcript),
  };
  if (transcript) ofToolbox.set(transcript, indexes);
  return indexes;
}

/** A function that gives the most trusted source of each value of this call. Use it at once. */
export function tracerFor(registry: Registry, call: ValidCall, conversation: Conversation): (target: Target) => Source {
  const { userMessages = [], trustedText } = call.options;
  const { user, trusted, steps } = indexesOf(registry, conversation);
  const ofUser = user.in(typeof userMessages === 'function' ? userMessages() : userMessages);
  const ofAuthor = trusted.in(trustedText === undefined ? [] : [trustedText]);

  return ({ value, kind }) => {
    const keys = kind === undefined ? keysOfLink(value) : [keyOf(value)];
    if (keys.some((key) => ofUser.has(key))) return { from: 'user' };
    if (keys.some((key) => ofAuthor.has(key))) return { from: 'trusted_text' };
    if (!steps || !conversation.known) return { from: 'nowhere' };
    const { hasSeen, isCurrent } = conversation;
    const isOwn = (step: Step) => step.tool === call.name && isCurrent(step);
    return (
      firstOf(
        'field',
        keys.flatMap((key) => steps.vouching(key, kind)),
        hasSeen,
      ) ??
      firstOf(
        'approval',
        keys.flatMap((key) => steps.approving(key, kind)),
        isOwn,
      ) ??
      firstOf('text', [steps.mentioning(value)], hasSeen) ?? { from: 'nowhere' }
    );
  };
}

function firstOf(
  from: 'field' | 'approval' | 'text',
  lists: readonly (readonly Step[])[],
  counts: (step: Step) => boolean,
): Source | undefined {
  const [step] = lists.flatMap((list) => list.find(counts) ?? []);
  return step && { from, tool: step.tool, step: step.number };
}
