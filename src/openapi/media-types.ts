/** How a value is written under a media type. Under `raw`, the model gives the text or the file itself. */
export type BodyFormat = 'json' | 'form' | 'multipart' | 'json-lines' | 'raw';

export const FORM = 'application/x-www-form-urlencoded';
export const MULTIPART = 'multipart/form-data';
export const JSON_TYPE = 'application/json';

/** The type without its parameters, in lower case. */
export const essenceOf = (mediaType: string) => (mediaType.split(';', 1)[0] as string).trim().toLowerCase();

export function formatOf(mediaType: string): BodyFormat {
  const essence = essenceOf(mediaType);
  if (/[/-](jsonl|ndjson|jsonlines)$/.test(essence)) return 'json-lines';
  if (/[/+]json$|\/x-amz-json-/.test(essence)) return 'json';
  if (essence === FORM) return 'form';
  return essence === MULTIPART ? 'multipart' : 'raw';
}

const BEST_FIRST: BodyFormat[] = ['json', 'form', 'multipart', 'json-lines', 'raw'];

/** Of the types that an operation takes, the one in which a model's arguments are best expressed. */
export function chooseMediaType(offered: readonly string[]): string | undefined {
  if (offered.length < 2) return offered[0];
  const rank = (type: string) => (essenceOf(type) === JSON_TYPE ? -1 : BEST_FIRST.indexOf(formatOf(type)));
  return offered.reduce((best, type) => (rank(type) < rank(best) ? type : best));
}

/** A range such as `image/*` can't be sent as a `Content-Type`, and nor can text that is no media type. */
export const isConcrete = (mediaType: string) => /^[\w.+-]+\/[\w.+-]+ *(;[ -~]*)?$/.test(mediaType);
