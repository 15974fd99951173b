import { own } from '../../schema/json.ts';
import type { Pattern } from '../../schema/pattern.ts';
import type { Term } from '../../schema/pattern-syntax.ts';

export const MAX_SAMPLE_LENGTH = 100_000;

const ALPHABET = ['a', 'A', '0', ...Array.from({ length: 95 }, (_, i) => String.fromCharCode(32 + i)), 'é', '\n'];

const FORMAT_EXAMPLES: Record<string, string> = {
  date: '2027-01-31',
  time: '09:30:00Z',
  'date-time': '2027-01-31T09:30:00Z',
  duration: 'P1D',
  email: 'a@example.com',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  uri: 'https://example.com/',
  uuid: '00000000-0000-4000-8000-000000000000',
  'json-pointer': '/a',
  'relative-json-pointer': '0',
};

/** A plain example of the format. For an address, also an odd one and one that is longer than `length`. */
export function textsInFormat(format: string, length = 0): string[] {
  const example = own(FORMAT_EXAMPLES, format);
  if (!example) return [];
  if (!example.includes('example.com')) return [example];
  const labels = 'a.'.repeat(Math.min(Math.max(length - example.length, 0), MAX_SAMPLE_LENGTH) / 2 + 1);
  return [example, example.replace('example', `${labels}example`), example.replace(/^a@/, 'a!@')];
}

/** Text that is likely to match: the shortest first, then with other choices and more repeats. */
export function textsMatching({ term }: Pattern): string[] {
  return term ? [0, 1, 2, 5, 20, 100].map((variety) => sampleOf(term, variety)) : [];
}

function sampleOf(term: Term, variety: number): string {
  switch (term.kind) {
    case 'character': {
      const matching = charactersOf(term.source);
      return matching[variety % matching.length] ?? term.source;
    }
    case 'sequence':
      return term.terms.map((part) => sampleOf(part, variety)).join('');
    case 'choice':
      return sampleOf(term.terms[variety % term.terms.length] as Term, variety);
    case 'repeat': {
      const once = sampleOf(term.term, variety);
      return once.repeat(Math.min(term.min + variety, term.max, MAX_SAMPLE_LENGTH / (once.length || 1)));
    }
    default:
      return '';
  }
}

/** One character class can't backtrack, so the native engine is safe here. */
function charactersOf(source: string): string[] {
  try {
    const matcher = new RegExp(source, /\\[pP]\{|\\u\{/.test(source) ? 'u' : '');
    return ALPHABET.filter((character) => matcher.test(character));
  } catch {
    return [];
  }
}
