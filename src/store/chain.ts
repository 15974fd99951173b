import { canonical, type Json, type JsonObject } from '../schema/json.ts';
import type { AuditEntry, AuditRecord, Checkpoint } from './record.ts';

/** A record as it is kept. `body` is canonical JSON: the entry, its `salts`, and what was `erased`. */
export interface Link extends Checkpoint {
  prev: string;
  body: string;
  erasedBy?: number;
  /** What a store found wrong with its own copy of the record. */
  fault?: string;
}

/** A record that is ready for its place in the chain. */
export interface Sealed {
  body: string;
  digest: string;
}

/** SHA-256, in hex. Each store brings the fastest one that its platform has. */
export type Hasher = (text: string) => string;

export const GENESIS: Checkpoint = { seq: 0, hash: '0'.repeat(64) };

/**
 * A hash ends in its format, so that the checkpoint itself says how its record is checked. Otherwise a forger could
 * pass off any record as one of 0.1.0, whose hash can't be checked once it is blanked.
 */
export const FORMAT_MARK = '00000002';

/** The fields that say nothing about a person. Every other field is salted, and can be erased. */
const IMPERSONAL: ReadonlySet<string> = new Set([
  ...['time', 'kind', 'outcome', 'tool', 'fingerprint', 'effect', 'stage', 'rule', 'argsLength', 'reference'],
  ...['replayed', 'durationMs', 'attempts', 'expiresAt', 'erasure', 'pruned'],
]);

/** The name of an unknown tool is text that a model wrote. */
const isPersonal = (field: string, entry: AuditEntry) =>
  !IMPERSONAL.has(field) || (field === 'tool' && entry.outcome === 'unknown_tool');

export function impersonalPart(entry: AuditEntry): AuditEntry {
  const kept = Object.entries(entry).filter(([field]) => !isPersonal(field, entry));
  return { caller: '', tool: '', key: '', ...Object.fromEntries(kept) } as AuditEntry;
}

const SALT_DIGITS = 24;
const HEX_DIGITS = new TextEncoder().encode('0123456789abcdef');
let randomDigits = '';
let digitsUsed = 0;

/** Random digits are drawn for many salts at once, since a draw costs as much as a hash. */
function newSalt(): string {
  if (digitsUsed === randomDigits.length) {
    const bytes = crypto.getRandomValues(new Uint8Array(SALT_DIGITS * 512));
    for (let i = 0; i < bytes.length; i++) bytes[i] = HEX_DIGITS[(bytes[i] as number) % 16] as number;
    randomDigits = new TextDecoder().decode(bytes);
    digitsUsed = 0;
  }
  digitsUsed += SALT_DIGITS;
  return randomDigits.slice(digitsUsed - SALT_DIGITS, digitsUsed);
}

type Body = JsonObject & Pick<AuditRecord, 'salts' | 'erased'>;

const saltedDigest = (salt: string | undefined, json: string, sha256: Hasher) => sha256(`${salt}\n${json}`);

/** What comes before a field's value in JSON. Records have few names, and a damaged store can't make this grow. */
const prefixes = new Map<string, string>();

function prefixOf(field: string): string {
  const known = prefixes.get(field);
  if (known) return known;
  const prefix = `,${JSON.stringify(field)}:`;
  if (prefixes.size < 100) prefixes.set(field, prefix);
  return prefix;
}

/**
 * A body as canonical JSON, and its digest. That covers the fields that have no salt, and a salted digest of each other
 * field, whether it is there or was erased. Each value is written once for both, since every call waits for this.
 */
function encode(body: Body, sha256: Hasher): Sealed {
  const { salts = {}, erased } = body;
  let [beforeSalts, saltsJson, afterSalts, plain, digests] = ['', '', '', '', ''];
  for (const field of Object.keys(erased ? { ...erased, ...body } : body).sort()) {
    if (field === 'salts') continue;
    const prefix = prefixOf(field);
    if (!Object.hasOwn(body, field)) {
      digests += prefix + JSON.stringify(erased?.[field]);
      continue;
    }
    const json = canonical(body[field] as Json);
    if (field < 'salts') beforeSalts += prefix + json;
    else afterSalts += prefix + json;
    if (Object.hasOwn(salts, field)) {
      saltsJson += `${prefix}"${salts[field]}"`;
      digests += `${prefix}"${saltedDigest(salts[field], json, sha256)}"`;
    } else if (field !== 'erased') plain += prefix + json;
  }
  return {
    body: `{${`${beforeSalts},"salts":{${saltsJson.slice(1)}}${afterSalts}`.slice(1)}}`,
    digest: sha256(`[{${plain.slice(1)}},{${digests.slice(1)}}]`),
  };
}

export function seal(entry: AuditEntry, sha256: Hasher): Sealed {
  const salts: Record<string, string> = {};
  const body: Body = { salts };
  for (const field in entry) {
    const value = entry[field as keyof AuditEntry];
    if (value === undefined) continue;
    body[field] = value as Json;
    if (isPersonal(field, entry)) salts[field] = newSalt();
  }
  return encode(body, sha256);
}

/** PostgreSQL computes the same in `toolcrib_commit`. */
const hashOf = (seq: number, prev: string, digest: string, sha256: Hasher) =>
  sha256(`${seq}\n${prev}\n${digest}`).slice(0, -FORMAT_MARK.length) + FORMAT_MARK;

export function linkAfter({ seq, hash }: Checkpoint, { body, digest }: Sealed, sha256: Hasher): Link {
  return { seq: seq + 1, prev: hash, hash: hashOf(seq + 1, hash, digest, sha256), body };
}

export function matchesHash({ seq, prev, hash, body, erasedBy }: Link, sha256: Hasher): boolean {
  try {
    const parsed: Body = JSON.parse(body);
    // 0.1.0 hashed the body itself. Once that is blanked, only the erasure's record vouches for what remains.
    if (!parsed.salts) {
      if (erasedBy !== undefined) return !hash.endsWith(FORMAT_MARK) && body === blankedWhole(parsed);
      return hash === sha256(`${seq}\n${prev}\n${body}`);
    }
    if (parsed.erased && erasedBy === undefined) return false;
    const { salts, erased = {} } = parsed;
    if (!Object.keys(salts).every((field) => field in parsed && !(field in erased))) return false;
    const encoded = encode(parsed, sha256);
    return body === encoded.body && hash === hashOf(seq, prev, encoded.digest, sha256);
  } catch {
    return false;
  }
}

/** All that stays of a record of 0.1.0. */
const blankedWhole = ({ time = '', kind = '', outcome = '' }: Body) => canonical({ time, kind, outcome, erased: {} });

/** The body without these fields, or nothing if it has none of them that can be erased. */
export function blank(body: string, fields: readonly string[], sha256: Hasher): string | undefined {
  const parsed: Body = JSON.parse(body);
  const { salts } = parsed;
  if (!salts) return parsed.erased ? undefined : blankedWhole(parsed);
  const erasable = fields.filter((field) => Object.hasOwn(salts, field));
  if (erasable.length === 0) return undefined;
  const erased = { ...parsed.erased };
  for (const field of erasable) {
    erased[field] = saltedDigest(salts[field], canonical(parsed[field] ?? null), sha256);
    delete parsed[field];
    delete salts[field];
  }
  return canonical({ ...parsed, erased });
}

/** What an erasure's record keeps of each record that it blanked. */
export const remainsDigest = ({ seq, prev, hash, body }: Link, sha256: Hasher) =>
  sha256(`${seq}\n${prev}\n${hash}\n${body}`).slice(0, 32);

/** A field that every entry has is empty once it is erased. */
export function entryOf(body: string): AuditEntry {
  const entry = JSON.parse(body);
  return entry.erased ? { caller: '', tool: '', key: '', ...entry } : entry;
}

export function recordOf({ seq, prev, hash, body, erasedBy }: Link): AuditRecord {
  return { seq, ...entryOf(body), ...(erasedBy !== undefined && { erasedBy }), prev, hash };
}
