// Guesses, from names and formats, which fields say where an action goes and which an outsider can set.
import { wordsOf } from '../../schema/nearest.ts';
import type { Field } from '../fields.ts';

const BY_FORMAT: Record<string, string> = {
  email: 'person',
  'idn-email': 'person',
  uri: 'url',
  url: 'url',
  iri: 'url',
};

/** Each pattern is tried on the words of a name, in the singular. */
const BY_NAME: [RegExp, string][] = [
  [/(^| )(url|uri|link|href|webhook|endpoint|host|hostname)$/, 'url'],
  [/(^| )(iban|account number|(to|destination|target|recipient) account( id)?|payee|beneficiary|wallet)$/, 'account'],
  [/^(to|cc|bcc|reply to)$|(^| )(recipient|e ?mail( address)?|to address|attendee|invitee|phone( number)?)$/, 'person'],
  [/^channel( id| name)?$/, 'channel'],
];

const SET_BY_OUTSIDERS =
  /(^| )(from|sender|reply to|author|organi[sz]er|subject|body|text|content|snippet|title|description|comment|note|memo|counterparty|link)( |$)/;
const OF_A_MESSAGE = /(^| )(to|cc|bcc|recipient|attendee|participant|url)( |$)/;
const MESSAGES = /(^| )(e?mail|inbox|message|thread|event|invite)( |$)/;

const singularWords = (name: string) =>
  wordsOf(name)
    .map((word) => word.replace(/(?<=ss)es$|(?<=\w\w[^su])s$|(?<=^id)s$/, ''))
    .join(' ');

/** The keys on the way to a field, with `*` for any key. A label's path is these, joined by dots. */
export function keysTo(field: Field | undefined): string[] {
  if (!field?.parent) return [];
  const step = field.key ?? (field.path.endsWith('*') ? '*' : undefined);
  return [...keysTo(field.parent), ...(step === undefined ? [] : [step])];
}

/** Text that the model is free to choose: not a date, and not one of a fixed set. */
function isFree({ layers }: Field, types: readonly string[]): boolean {
  if (layers.some(({ written }) => /^(date|time|duration)/.test(String(written.format)))) return false;
  return layers.some((layer) => layer.kind === 'scalar' && types.includes(layer.type));
}

/** The kind of destination that a field seems to hold, if any. */
export function destinationKindOf(field: Field): string | undefined {
  if (!isFree(field, ['string'])) return undefined;
  const name = singularWords(keysTo(field).at(-1) ?? '');
  const format = field.layers
    .map(({ written }) => String(written.format))
    .find((each) => Object.hasOwn(BY_FORMAT, each));
  return format ? BY_FORMAT[format] : BY_NAME.find(([pattern]) => pattern.test(name))?.[1];
}

/** What an id is of: `order` for `order_id`, and for the `id` of `orders` or of `get_order`. */
export function idKindOf(tool: string, field: Field): string | undefined {
  const words = singularWords([tool, ...keysTo(field)].join(' ')).split(' ');
  return words.at(-1) === 'id' && isFree(field, ['string', 'integer']) ? words.at(-2) : undefined;
}

/** Whether a field of this tool's result is one that the sender of a message, or the author of a page, writes. */
export function isSetByOutsiders(tool: string, keys: readonly string[]): boolean {
  const path = singularWords(keys.join(' '));
  // A system makes its own ids, but those of people say who wrote.
  if (/(^| )id$/.test(path) && !/(^| )(from|sender|author)( |$)/.test(path)) return false;
  // The outer `content` of a result is often only a wrapper.
  const inner = singularWords(keys.slice(-2).join(' ')).replace(/^(content|body) /, '');
  return SET_BY_OUTSIDERS.test(inner) || (OF_A_MESSAGE.test(inner) && MESSAGES.test(`${singularWords(tool)} ${path}`));
}
