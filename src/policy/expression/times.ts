// Times and durations. Nothing here depends on the zone of the machine.
import { snippet } from './library.ts';

const DAY_MS = 86_400_000;
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;

/** Text with no zone is in UTC. */
export function timestampOf(text: string): Date {
  const [, day, clock = '00:00', zone = 'Z'] = TIMESTAMP.exec(text.toUpperCase()) ?? [];
  const time = new Date(`${day}T${clock}${zone}`);
  // `Date` takes 31 February for a day in March.
  if (day && !Number.isNaN(time.getTime()) && new Date(day).toISOString().startsWith(day)) return time;
  throw new TypeError('`timestamp` needs text such as 2027-01-31 or 2027-01-31T09:30:00Z.');
}

const parseDuration = snippet('duration(a)');

/** Days are taken too, as everywhere in a policy. The library's pattern is slow on long text. */
export function durationOf(text: string): unknown {
  if (text.length > 64) throw new TypeError('`duration` needs text such as 90m, 24h or 7d.');
  const inHours = text.replace(/^(-?\d+(?:\.\d+)?)d/, (_, days) => `${24 * Number(days)}h`);
  return parseDuration([text === '0' ? '0s' : inHours]);
}

const millisecondsIn = snippet('a.getMilliseconds()');

export const durationText = (duration: unknown) => `${Number(millisecondsIn([duration])) / 1000}s`;

/** As CEL has it, all count from 0 but `getDate`. */
export const DATE_PARTS: Record<string, (time: Date) => number> = {
  getFullYear: (time) => time.getUTCFullYear(),
  getMonth: (time) => time.getUTCMonth(),
  getDate: (time) => time.getUTCDate(),
  getDayOfMonth: (time) => time.getUTCDate() - 1,
  getDayOfWeek: (time) => time.getUTCDay(),
  getDayOfYear: (time) => Math.floor((time.getTime() - new Date(time).setUTCMonth(0, 1)) / DAY_MS),
  getHours: (time) => time.getUTCHours(),
  getMinutes: (time) => time.getUTCMinutes(),
  getSeconds: (time) => time.getUTCSeconds(),
  getMilliseconds: (time) => time.getUTCMilliseconds(),
};

/** The time at which a clock in UTC shows what one in this zone does. A zone is a name, or an offset such as -05:00. */
export function inZone(time: Date, zone: string): Date {
  const offset = /^[+-]?\d\d:\d\d$/.test(zone) ? zone : formatFor(zone).format(time).split('GMT')[1];
  const [hours = 0, minutes = 0, seconds = 0] = (offset?.match(/\d+/g) ?? []).map(Number);
  const sign = offset?.startsWith('-') ? -1 : 1;
  return new Date(time.getTime() + sign * ((hours * 60 + minutes) * 60 + seconds) * 1000);
}

/** A format is slow to make. There are only some hundreds of zones. */
const formats = new Map<string, Intl.DateTimeFormat>();

function formatFor(zone: string): Intl.DateTimeFormat {
  const timeZone = zone.toLowerCase();
  try {
    const format = formats.get(timeZone) ?? new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
    formats.set(timeZone, format);
    return format;
  } catch {
    throw new RangeError('This is no time zone. Give a name such as America/New_York, or an offset such as -05:00.');
  }
}
