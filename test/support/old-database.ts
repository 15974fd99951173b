import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { travel } from './stores.ts';

const fixture = (name) => new URL(`../store/fixtures/${name}`, import.meta.url);

/** Fills an empty database with what release 0.1.0 wrote, and moves the date to a minute after that. */
export async function fillAsOf010({ path, sql }) {
  if (path) {
    mkdirSync(dirname(path), { recursive: true });
    copyFileSync(fixture('0.1.0.sqlite'), path);
  } else await sql(readFileSync(fixture('0.1.0.sql'), 'utf8'));
  const facts = JSON.parse(readFileSync(fixture('0.1.0.json'), 'utf8'))[path ? 'sqlite' : 'postgres'];
  travel(facts.time + 60_000 - Date.now());
  return facts;
}
