// The functions that the CEL library lacks, or that it does not run as CEL defines them.
import type { Kind, Signature } from './library.ts';
import { kindOf, OPERATORS } from './operators.ts';
import { DATE_PARTS, durationOf, durationText, inZone, timestampOf } from './times.ts';

export interface OwnFunction extends Signature {
  name: string;
  isMethod: boolean;
  run(...values: never[]): unknown;
}

const define =
  (isMethod: boolean) =>
  (name: string, takes: Kind[], gives: Kind | undefined, run: OwnFunction['run']): OwnFunction => {
    return { name, isMethod, takes, gives, run };
  };
const [call, method] = [define(false), define(true)];

/** CEL counts a text's code points, where JavaScript counts its UTF-16 units. */
function substring(text: string, start: number, end?: number): string {
  return slice([...text], start, end).join('');
}

function slice<T>(items: T[], start: number, end = items.length): T[] {
  const fits = [start, end].every(Number.isInteger) && start >= 0 && start <= end && end <= items.length;
  if (!fits) throw new RangeError(`There is no part from ${start} to ${end} in a value of size ${items.length}.`);
  return items.slice(start, end);
}

function search(name: 'indexOf' | 'lastIndexOf'): OwnFunction[] {
  const run = (text: string, part: string, from?: number) => {
    const at = text[name](part, from === undefined ? from : substring(text, 0, from).length);
    return at < 0 ? at : [...text.slice(0, at)].length;
  };
  return [
    method(name, ['string', 'string'], 'number', run),
    method(name, ['string', 'string', 'number'], 'number', run),
  ];
}

function extreme(sign: '<' | '>') {
  return (items: unknown[]) => {
    if (items.length === 0) throw new RangeError('An empty list has no least or greatest item.');
    return items.reduce((best, item) => (OPERATORS[sign](item, best) ? item : best));
  };
}

function distinct(items: unknown[]): unknown[] {
  if (items.every((item) => typeof item !== 'object')) return [...new Set(items)];
  return items.filter((item, i) => items.findIndex((other) => OPERATORS['=='](item, other)) === i);
}

const order = (a: unknown, b: unknown) => (OPERATORS['<'](a, b) ? -1 : Number(OPERATORS['>'](a, b)));

export const OWN_FUNCTIONS: readonly OwnFunction[] = [
  ...[call, method].flatMap((form) => [
    form('size', ['list'], 'number', (items: unknown[]) => items.length),
    form('size', ['map'], 'number', (map: object) => Object.keys(map).length),
  ]),

  // Other letters must stay as they are: the Kelvin sign would become the "k" of an allowed name.
  method('lowerAscii', ['string'], 'string', (text: string) => text.replace(/[A-Z]+/g, (run) => run.toLowerCase())),
  method('upperAscii', ['string'], 'string', (text: string) => text.replace(/[a-z]+/g, (run) => run.toUpperCase())),
  method('substring', ['string', 'number'], 'string', substring),
  method('substring', ['string', 'number', 'number'], 'string', substring),
  method('charAt', ['string', 'number'], 'string', (text: string, at: number) => [...substring(text, at)][0] ?? ''),
  method('replace', ['string', 'string', 'string'], 'string', (text: string, part: string, by: string) =>
    text.replaceAll(part, () => by),
  ),
  ...search('indexOf'),
  ...search('lastIndexOf'),

  method('sum', ['list'], 'number', (items: unknown[]) => items.reduce(OPERATORS['+'], 0)),
  method('min', ['list'], undefined, extreme('<')),
  method('max', ['list'], undefined, extreme('>')),
  method('distinct', ['list'], 'list', distinct),
  method('flatten', ['list'], 'list', (items: unknown[]) => items.flat()),
  method('reverse', ['list'], 'list', (items: unknown[]) => items.toReversed()),
  method('sort', ['list'], 'list', (items: unknown[]) => items.toSorted(order)),
  method('slice', ['list', 'number', 'number'], 'list', slice),

  call('math.least', ['list'], 'number', extreme('<')),
  call('math.greatest', ['list'], 'number', extreme('>')),
  ...(['abs', 'ceil', 'floor'] as const).map((name) => call(`math.${name}`, ['number'], 'number', Math[name])),
  call('math.round', ['number'], 'number', (value: number) => Math.sign(value) * Math.round(Math.abs(value))),

  call('timestamp', ['string'], 'timestamp', timestampOf),
  call('timestamp', ['timestamp'], 'timestamp', (time: Date) => time),
  call('duration', ['string'], 'duration', durationOf),
  call('int', ['timestamp'], 'number', (time: Date) => Math.floor(time.getTime() / 1000)),
  call('string', ['timestamp'], 'string', (time: Date) => time.toISOString().replace(/\.?0*Z$/, 'Z')),
  call('string', ['duration'], 'string', durationText),
  ...Object.entries(DATE_PARTS).flatMap(([name, partOf]) => [
    method(name, ['timestamp'], 'number', partOf),
    method(name, ['timestamp', 'string'], 'number', (time: Date, zone: string) => partOf(inZone(time, zone))),
  ]),
];

export const fits = ({ takes }: Signature, values: readonly unknown[]) =>
  takes.every((kind, place) => kind === kindOf(values[place]));
