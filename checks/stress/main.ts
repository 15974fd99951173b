// Real processes, real kills and real databases against the promise that a write runs at most once, on the record.
//
// `npm run stress` uses SQLite and a throwaway PostgreSQL server (Debian's package, which is installed if it is missing).
// 1. Eight processes race on one budget, which they must reach exactly, and race to resume 1,000 approved writes.
// 2. Processes are killed 200 times at random moments while one caller's data is erased again and again, and the server is crashed
//    once. This fails if a write ran twice or without a record, if a result that was handed out is lost, or if the chain is broken.
// 3. Servers that follow the record and resume 60 stored conversations are killed 100 times. This fails if a follower misses a
//    record, or if a conversation forks or never ends.
// It does not cut the power.
import assert from 'node:assert/strict';
import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { openBank } from './bank.js';
import { budget, budgetInMemory } from './budget.js';
import { pausesWith } from './pauses.ts';

const [RACERS, WRITES, VICTIMS] = [8, 1000, 3];
const KILLS = Number(process.env.KILLS ?? 200);

const children = new Set();
const failure = new AbortController();
const failed = once(failure.signal, 'abort').then(() => Promise.reject(failure.signal.reason));
process.once('SIGINT', () => failure.abort());
const postgres = async (...args) => (await promisify(execFile)('.ci/postgres', args)).stdout.trim();
const linesOf = (folder, file) => readFileSync(join(folder, file), 'utf8').trimEnd().split('\n');

async function startWorker(settings, file = 'worker.js') {
  const child = fork(`checks/stress/${file}`, [JSON.stringify(settings)], { execArgv: [] });
  children.add(child);
  child.on('exit', (code) => children.delete(child) && failure.abort(new Error(`A worker ended by itself: ${code}.`)));
  await once(child, 'message');
  return child;
}

async function kill(child) {
  children.delete(child);
  child.kill('SIGKILL');
  await once(child, 'exit');
}

async function keysOf({ audit }, filter) {
  const keys = [];
  for await (const { key } of audit.records(filter)) keys.push(key);
  return keys;
}

/** What must hold after any run. Returns the keys that ran, and the length of the chain. */
async function checkBooks({ toolbox }, folder, checkpoint) {
  const ran = linesOf(folder, 'ledger');
  const intents = await keysOf(toolbox, { kind: 'intent', caller: 'ann' });
  const recorded = new Set(intents);
  assert.equal(new Set(ran).size, ran.length, 'A write ran twice.');
  assert.equal(recorded.size, intents.length, 'A key was claimed twice.');
  assert.deepEqual(
    ran.filter((key) => !recorded.has(key) && !key.startsWith('guest-')),
    [],
    'A write ran without a record.',
  );
  const allIntents = await keysOf(toolbox, { kind: 'intent' });
  assert(allIntents.length >= ran.length, 'A write of the guest ran without a record.');
  const chain = await toolbox.audit.verify({ checkpoint });
  assert(chain.ok, chain.problem);
  return { ran, records: chain.records, erasures: chain.erasures };
}

async function race(database) {
  const settings = { ...database, action: 'ask' };
  const bank = openBank(settings);
  const keys = Array.from({ length: WRITES }, (_, i) => `k${i}`);
  const approve = async (key) =>
    bank.toolbox.approvals.approve((await bank.transfer(key)).approvalId, { by: { id: 'bob' } });
  assert((await Promise.all(keys.map(approve))).every(({ ok }) => ok));

  const racers = await Promise.all(Array.from({ length: RACERS }, () => startWorker(settings)));
  const answers = await Promise.all(racers.map((racer) => racer.send({ keys }) && once(racer, 'message')));
  await Promise.all(racers.map(kill));
  for (const [texts] of answers)
    assert.deepEqual(
      texts,
      keys.map((key) => `Moved ${key}.`),
    );
  const { ran, records } = await checkBooks(bank, database.folder);
  assert.equal(ran.length, WRITES);
  await bank.close();
  return `${RACERS} processes resumed ${WRITES} approved writes: each ran once, all got its result; ${records} records verify`;
}

async function crashes(database, crashServer) {
  const settings = { ...database, action: 'allow', timeout: 500 };
  const survivor = await startWorker(settings);
  survivor.send({});
  let [started, restartedAt] = [0, 0];
  const killInTurn = async () => {
    while (started < KILLS) {
      const halfway = ++started === KILLS / 2;
      const victim = await startWorker(settings);
      victim.send({});
      await setTimeout(Math.random() * 500);
      if (halfway && crashServer) {
        await crashServer();
        restartedAt = Date.now();
      }
      await kill(victim);
    }
  };
  const eraseInTurn = async () => {
    while (started < KILLS) {
      const eraser = await startWorker(settings);
      eraser.send({ erase: true });
      await setTimeout(Math.random() * 3000);
      await kill(eraser);
    }
  };
  const auditor = openBank(settings);
  await auditor.transferForGuest('first');
  const { checkpoint } = await auditor.toolbox.audit.verify();
  await auditor.close();
  await Promise.all([...Array.from({ length: VICTIMS }, killInTurn), eraseInTurn()]);
  await kill(survivor);

  // Deliver every key once more, as a client that never heard back would.
  const bank = openBank(settings);
  const outcomes = await Promise.all(
    (await keysOf(bank.toolbox, { kind: 'intent', caller: 'ann' })).map(bank.transfer),
  );
  const interrupted = outcomes.filter(({ status }) => status === 'interrupted').length;
  assert.equal(outcomes.filter(({ status }) => status === 'ok').length + interrupted, outcomes.length);
  assert.equal((await bank.toolbox.interrupted.list()).filter(({ caller }) => caller === 'ann').length, interrupted);
  assert(interrupted > 0, 'No kill came in the middle of a write, so this run shows nothing.');

  const answers = linesOf(database.folder, 'answers').map((line) => line.split(' '));
  const ok = new Set(outcomes.flatMap(({ status, key }) => (status === 'ok' ? key : [])));
  assert(
    answers.every(([key]) => ok.has(key)),
    'A result was handed out, and then lost.',
  );
  const wentOn = answers.some(([key, pid]) => Number(pid) === survivor.pid && Number(key.slice(1)) * 4 > restartedAt);
  assert(wentOn, 'A process did not recover from the restart.');
  await bank.eraseGuest();
  for await (const line of bank.toolbox.audit.export()) assert(!line.includes('guest'), 'An erasure missed a record.');
  const { ran, records, erasures } = await checkBooks(bank, database.folder, checkpoint);
  const erased = erasures.filter((erasure) => erasure.records > 0).length;
  assert(erased > 1, 'No erasure ran beside the writes, so this run shows nothing.');
  await bank.close();
  const events = `${erased} erasures, ${KILLS} kills${crashServer ? ' and a crash of the server' : ''}`;
  return `${events}: ${ran.length} writes ran, none twice, none unrecorded; ${interrupted} interrupted; ${records} records verify`;
}

/** SCENARIO=budget, race, crashes or pauses runs only that one. */
const isWanted = ({ name }) => name === (process.env.SCENARIO ?? name);
const stores = process.argv.length > 2 ? process.argv.slice(2) : ['sqlite', 'postgres'];
if (isWanted(budget)) console.log(`memory: ${await budgetInMemory()}`);
for (const store of stores) {
  assert(['sqlite', 'postgres'].includes(store), 'Name the stores to try: sqlite, postgres or both.');
  for (const scenario of [budget, race, crashes, pausesWith({ startWorker, kill, linesOf })].filter(isWanted)) {
    const folder = mkdtempSync(join(tmpdir(), 'toolcrib-stress-'));
    try {
      const url = store === 'postgres' ? await postgres('start', folder) : undefined;
      const run = scenario({ folder, postgres: url }, url && (() => postgres('crash', folder)));
      console.log(`${store}: ${await Promise.race([run, failed])}`);
    } finally {
      await Promise.all([...children].map(kill));
      if (store === 'postgres') await postgres('stop', folder);
      rmSync(folder, { recursive: true, force: true });
    }
  }
}
