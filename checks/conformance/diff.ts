// Edits real schemas at random, and checks that diff never calls a breaking edit compatible.
//
// Each published tool and hard schema gets ten edits. A judge that shares no code with diff makes up calls, adds the published
// instances, and validates them before and after each edit. Each call that diff shows must be valid before the edit and not after.
// Many edits add a keyword that diff can't reason about, often where it has no effect, which is why many stay undecided.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { diffTools } from 'toolcrib/review';
import { judge, mutate, seeded, toolWith, validatorOf, validCalls } from '../../test/support/mutations.ts';

const EDITS_PER_SCHEMA = 10;
const CALLS_TRIED = 100;
/** What diff says when only its last trial of sample calls has found a break. */
const MISSED_BY_PROOF = 'A call that was valid no longer is.';

interface Subject {
  id: string;
  schema: object;
  /** Published instances. */
  calls?: unknown[];
}

export async function checkDiff(corpusDir: string): Promise<boolean> {
  const read = (...path: string[]) => readFileSync(join(corpusDir, ...path), 'utf8');
  const tools = readdirSync(join(corpusDir, 'tools')).flatMap((file) =>
    JSON.parse(read('tools', file)).tools.map(({ name, inputSchema }) => ({
      id: `${file} ${name}`,
      schema: inputSchema,
    })),
  );
  const schemas = read('schemas.jsonl')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
    .map(({ id, schema, tests = [] }) => ({ id, schema, calls: tests.map(({ data }) => data) }));
  return [check('tools', tools), check('schemas', schemas)].every(Boolean);
}

function check(label: string, subjects: Subject[]): boolean {
  const random = seeded(1);
  const usable = subjects.filter(({ schema }) => validatorOf(schema));
  const tally = () => ({ breaking: 0, undecided: 0, compatible: 0 });
  const [broken, unbroken] = [tally(), tally()];
  const faults: string[] = [];
  for (const { id, schema, calls: published } of usable) {
    const calls = validCalls(schema, random, CALLS_TRIED, published);
    for (let i = 0; i < EDITS_PER_SCHEMA; i++) {
      const edited = mutate(schema, random);
      const changes = diffTools([toolWith(schema)], [toolWith(edited)]);
      const { said, breaks, fault } = judge(schema, edited, calls, changes);
      (breaks ? broken : unbroken)[said]++;
      if (fault) faults.push(`${id}: ${fault}`);
      if (changes.some(({ message }) => message === MISSED_BY_PROOF)) faults.push(`${id}: the proof missed a break`);
    }
    const reordered = diffTools([toolWith(schema)], [toolWith({ ...reversed(schema), $comment: 'The same.' })]);
    if (reordered.length) faults.push(`${id}: key order counted as a change: ${JSON.stringify(reordered[0])}`);
  }
  const show = (counts: object) =>
    Object.entries(counts)
      .map(([kind, n]) => `${n} ${kind}`)
      .join(', ');
  console.log(`diff, ${usable.length} ${label}, ${usable.length * EDITS_PER_SCHEMA} edits: ${faults.length} faults`);
  console.log(`  where the judge found a broken call: ${show(broken)}`);
  console.log(`  where it found none: ${show(unbroken)}`);
  for (const fault of faults.slice(0, 20)) console.log(`  ${fault.slice(0, 300)}`);
  return faults.length === 0;
}

function reversed(value: object): object {
  const turn = (_: string, part: unknown) =>
    part?.constructor === Object ? Object.fromEntries(Object.entries(part).reverse()) : part;
  return JSON.parse(JSON.stringify(value), turn);
}
