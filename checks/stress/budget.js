// Racers on one budget. They must never pass it, and must reach it exactly. Run as a file, this is one of them.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import pg from 'pg';
import { createToolbox, defineTool, memoryStore, ToolError } from 'toolcrib';
import { parsePolicy } from 'toolcrib/policy';
import { postgresStore, sqliteStore } from 'toolcrib/store';

const [RACERS, IN_FLIGHT, BUDGET_CENTS] = [8, 8, 50_000];

const policy = parsePolicy({
  version: 1,
  rules: [{ tools: 'pay', action: 'allow' }],
  limits: [{ name: 'daily', tools: 'pay', sum: 'args.amount', max: BUDGET_CENTS / 100, every: '1d', per: 'all' }],
});

/** Pays random amounts, of which some are declined, until not one cent fits. Gives the cents of each that was paid. */
async function race(store) {
  const paid = [];
  const pay = defineTool({
    name: 'pay',
    description: 'Pay an amount.',
    effect: 'write',
    inputSchema: { amount: 'number', reference: 'string' },
    async run({ amount }) {
      await new Promise((resolve) => setTimeout(resolve, Math.random() * 5));
      if (Math.random() < 0.2) throw new ToolError('Declined.');
      paid.push(Math.round(amount * 100));
    },
  });
  const toolbox = createToolbox({ tools: [pay], policy, store });
  async function payUntilFull() {
    // Whoever has an amount given back goes on, so the last to stop has found the budget really full.
    for (let most = 99; most > 0; ) {
      const amount = Math.ceil(Math.random() * most) / 100;
      const { status, error } = await toolbox.call({
        name: 'pay',
        arguments: { amount, reference: crypto.randomUUID() },
      });
      assert(['ok', 'failed', 'rate_limited'].includes(status), error);
      if (status === 'rate_limited') most = Math.floor(most / 2);
    }
  }
  await Promise.all(Array.from({ length: IN_FLIGHT }, payUntilFull));
  return paid;
}

function check(results, racers) {
  const paid = results.flat();
  assert.equal(
    paid.reduce((sum, cents) => sum + cents, 0),
    BUDGET_CENTS,
  );
  assert(results.filter(({ length }) => length > 0).length > RACERS / 2, 'Few racers paid, so this run shows nothing.');
  return `${RACERS} ${racers} raced on a budget of ${BUDGET_CENTS / 100}: ${paid.length} payments add up to exactly that`;
}

/** Processes can't share a memory store, so toolboxes do. */
export async function budgetInMemory() {
  const store = memoryStore();
  return check(await Promise.all(Array.from({ length: RACERS }, () => race(store))), 'toolboxes');
}

export async function budget(database) {
  const racers = Array.from({ length: RACERS }, () => fork('checks/stress/budget.js', ['racer'], { execArgv: [] }));
  const answerOf = (racer) =>
    Promise.race([once(racer, 'message'), once(racer, 'exit').then(() => assert.fail('A racer ended by itself.'))]);
  try {
    await Promise.all(racers.map(answerOf));
    const answers = await Promise.all(racers.map((racer) => racer.send(database) && answerOf(racer)));
    return check(
      answers.map(([paid]) => paid),
      'processes',
    );
  } finally {
    for (const racer of racers) racer.kill();
  }
}

if (process.argv[2] === 'racer') {
  process.on('disconnect', () => process.exit());
  process.send('ready');
  const [{ folder, postgres }] = await once(process, 'message');
  const pool = postgres && new pg.Pool({ connectionString: postgres, max: 4 });
  process.send(await race(pool ? postgresStore(pool) : sqliteStore(join(folder, 'crib.db'))));
}
