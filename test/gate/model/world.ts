// Plays each step on real toolboxes and on the model, and expects both to say the same.
import { setTimeout } from 'node:timers/promises';
import { defineTool, ToolError } from 'toolcrib';
import { expect, vi } from 'vitest';
import { collect, flaky, latch, travel } from '../../support/stores.ts';
import { DOORS } from './doors.ts';
import { BUDGET, LEASE, MAX_STARTS, Model, SUSPENSION } from './model.ts';

/** What the handler can do, and how the model calls the end of such a run. */
export const BEHAVIOURS = {
  succeed: 'ok',
  refuse: 'failed',
  unsent: 'not_run',
  throw: 'interrupted',
  abort: 'ok',
  crash: 'running',
  suspend: 'suspended',
  completeEarly: 'ok',
};

export class World {
  model = new Model();
  #database;
  #processes;
  #requests = [];
  #runs = [];
  /** What the handler does when it next starts. */
  #act;

  constructor(database) {
    this.#database = database;
    this.#processes = [this.#start(), this.#start()];
    travel(0);
  }

  #start() {
    const store = flaky(this.#database.open());
    const pay = defineTool({
      name: 'pay',
      description: 'Pay an amount.',
      effect: 'write',
      inputSchema: { amount: 'number' },
      run: ({ amount }, call) => this.#runs.push({ ...call, amount }) && this.#act(call),
    });
    const forSupervisors = { tools: 'pay', action: 'ask', approver: ({ by }) => by.role === 'supervisor' };
    const rules = [
      { name: 'pay', tools: 'pay', action: 'allow' },
      { name: 'refused', tools: 'pay', action: 'deny', when: ({ args }) => this.model.frozen || args.amount === 13 },
      { ...forSupervisors, name: 'large', when: ({ args }) => args.amount > 50 },
      { ...forSupervisors, name: 'huge', when: ({ args }) => args.amount > 85, approvals: 2 },
      {
        name: 'in-order',
        tools: 'pay',
        action: 'deny',
        callers: ({ tenant }) => tenant === 'globex',
        uses: ['history', 'writes'],
        when: ({ args: { amount }, history, writes }) =>
          amount === 6 ? writes.some(({ args }) => args.amount === 6) : amount === 7 && history.length === 0,
      },
    ];
    const limits = [
      { tools: 'pay', max: MAX_STARTS, every: '1h' },
      { name: 'budget', tools: 'pay', sum: ({ args }) => args.amount, max: BUDGET, every: '3h', else: 'ask' },
    ];
    return { store, toolbox: this.#database.toolbox({ tools: [pay], rules, limits, store }) };
  }

  async call({ door: name, caller, amount, key, conversationId, ...how }) {
    const door = DOORS[name];
    const request = {
      caller,
      amount,
      key: { given: key, own: `turn-${this.#requests.length}` }[door.key],
      conversationId:
        door.conversations === 'own'
          ? `chat-${this.#requests.length}`
          : door.conversations && (conversationId ?? (door.conversations === 'always' ? 'other chat' : undefined)),
      inTurn: door.inTurn,
      rejoins: door.rejoins,
      seesNothing: door.seesNothing,
    };
    request.log = request.conversationId ?? door.log;
    this.#requests.push({ door, request, deliver: door.open(request) });
    await this.#deliver(this.#requests.at(-1), how);
  }

  async retry({ which, ...how }) {
    const earlier = pick(this.#requests, which);
    if (earlier)
      await this.#deliver({ ...earlier, request: { ...earlier.request, unsure: earlier.door.checkpointed } }, how);
  }

  async #deliver({ door, request, deliver }, { process, behaviour: wanted }) {
    const behaviour = wanted === 'abort' && !door.signals ? 'succeed' : wanted;
    const { store, toolbox } = this.#processes[process];
    const [stop, crashed, goOn] = [new AbortController(), latch(), latch()];
    this.#act = {
      succeed: () => 'Paid.',
      refuse: () => Promise.reject(new ToolError('No funds.')),
      unsent: () => Promise.reject(new ToolError('Log in first.', { notRun: true })),
      throw: () => Promise.reject(new Error('The line broke.')),
      abort: () => stop.abort() ?? goOn,
      suspend: (call) => call.suspend({ expiresIn: SUSPENSION }),
      completeEarly: async (call) =>
        (await this.#processes[1 - process].toolbox.complete(call.ticket, { result: 'Paid.' })) && call.suspend(),
      crash: () => {
        store.down = true;
        crashed.resolve({ status: 'running' });
        return latch();
      },
    }[behaviour];

    const delivering = Promise.race([deliver(toolbox, stop.signal), crashed]);
    if (this.model.mustWait(request)) {
      expect(await Promise.race([delivering, setTimeout(20, 'waiting')])).toBe('waiting');
      this.jump({ by: LEASE });
    }
    const { status, claim, started } = this.model.deliver(request, BEHAVIOURS[behaviour]);
    const aborted = started && behaviour === 'abort';
    const outcome = await delivering;
    expect(outcome.status).toBe(aborted ? 'interrupted' : status);
    expect(this.#runs).toMatchObject(this.model.runs.map(({ caller, amount }) => ({ caller, amount })));

    if (status === 'pending') claim.approval.id ??= outcome.approvalId;
    if (status === 'pending') expect(outcome.approvalId).toBe(claim.approval.id);
    if (started) claim.handlerKey = this.#runs.at(-1).key;
    if (started && behaviour === 'suspend') claim.ticket = this.#runs.at(-1).ticket;
    if (store.down) this.#processes[process] = this.#start();
    if (aborted) {
      const late = async () => (await collect(toolbox.audit.records({ kind: 'late' }))).length;
      const before = await late();
      goOn.resolve('Paid.');
      await vi.waitUntil(async () => (await late()) > before, { interval: 1, timeout: 10_000 });
    }
  }

  async decide({ which, by: person, verdict, process }) {
    const claim = pick(
      this.model.claims.filter(({ approval }) => approval),
      which,
    );
    if (!claim) return;
    const by = person === 'caller' ? claim.caller : person;
    const { approvals } = this.#processes[process].toolbox;
    const args = typeof verdict === 'number' ? { amount: verdict } : undefined;
    const decided = await (verdict === 'reject'
      ? approvals.reject(claim.approval.id, { by })
      : approvals.approve(claim.approval.id, { by, args }));
    expect(decided.code ?? 'ok').toBe(this.model.decide(claim, by, verdict));
  }

  async settle({ which, by: person, applied, process }) {
    const { interrupted } = this.#processes[process].toolbox;
    for (const { id, handlerKey } of await interrupted.list()) {
      this.model.interrupted.findLast((claim) => claim.handlerKey === handlerKey).writeId = id;
    }
    const claim = pick(
      this.model.claims.filter(({ writeId }) => writeId),
      which,
    );
    // A key that was forgotten and used again has the id of the earlier write.
    if (!claim || this.model.claims.findLast(({ handlerKey }) => handlerKey === claim.handlerKey) !== claim) return;
    const by = person === 'caller' ? claim.caller : person;
    const settled = await interrupted.settle(claim.writeId, { by, applied });
    expect(settled.code ?? 'ok').toBe(this.model.settle(claim, by, applied));
  }

  async complete({ which, ending, process }) {
    const claim = pick(
      this.model.claims.filter(({ ticket }) => ticket),
      which,
    );
    if (!claim) return;
    const completion = {
      ok: { result: 'Paid.' },
      failed: { error: 'No funds.' },
      interrupted: { error: new Error('Lost.') },
    };
    const completed = await this.#processes[process].toolbox.complete(claim.ticket, completion[ending]);
    expect(completed.code ?? 'ok').toBe(this.model.complete(claim, ending));
  }

  jump({ by }) {
    this.model.now += by;
    travel(by);
  }

  freeze({ frozen }) {
    this.model.frozen = frozen;
  }

  async disable({ disabled, process }) {
    await this.#processes[process].toolbox[disabled ? 'disable' : 'enable']('pay', { by: { id: 'ops' } });
    this.model.disabled = disabled;
  }

  /** The lists that people work from, and the record. */
  async check() {
    const { approvals, interrupted, suspended, audit } = this.#processes[0].toolbox;
    for (const caller of new Set(this.model.runs.map((run) => run.caller))) {
      const { used } = await this.#processes[0].toolbox.budgetUse('budget', { caller });
      expect(used).toBe(this.model.spentBy(caller));
    }
    const sorted = (items, field) => items.map((item) => item[field]).sort();
    expect(sorted(await approvals.list(), 'approvalId')).toEqual(
      this.model.waiting.map(({ approval }) => approval.id).sort(),
    );
    expect(sorted(await interrupted.list(), 'handlerKey')).toEqual(sorted(this.model.interrupted, 'handlerKey'));
    expect(await suspended.list()).toHaveLength(this.model.suspended.length);
    const intents = await collect(audit.records({ kind: 'intent' }));
    expect(intents.map(({ caller, tenant, args, editedArgs = args }) => [caller, tenant, editedArgs.amount])).toEqual(
      this.model.runs.map(({ caller, amount }) => [caller.id, caller.tenant, amount]),
    );
    expect((await audit.verify()).ok).toBe(true);
  }
}

/** Counts back from the newest, since what happens to a recent call is of most interest. */
const pick = (items, which) => items.at(-1 - (which % items.length));
