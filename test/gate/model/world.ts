// Plays each step on real toolboxes and on the model, and expects both to say the same.
import { setTimeout } from 'node:timers/promises';
import { ToolError } from 'toolcrib';
import { expect, vi } from 'vitest';
import { collect, flaky, latch, travel } from '../../support/stores.ts';
import { ACCOUNTS } from './conversations.ts';
import { DOORS } from './doors.ts';
import { LEASE, Model, SUSPENSION } from './model.ts';
import { payments } from './payments.ts';
import { runCommand } from './programs.ts';
import { STAFF_DOORS } from './staff-doors.ts';
import { expectLists, expectRecord } from './views.ts';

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
  #reached;

  /** `reached` is a set, to which each thing that happens is added in a few words. */
  constructor(database, reached) {
    this.#database = database;
    this.#reached = reached;
    this.#processes = [this.#start(), this.#start()];
    travel(0);
  }

  #start() {
    const store = flaky(this.#database.open());
    const run = (args, call) => this.#runs.push({ ...call, args }) && this.#act(call);
    const options = payments({ run, isFrozen: () => this.model.frozen, branch: () => this.model.branch });
    return { store, toolbox: this.#database.toolbox({ ...options, store }) };
  }

  async call({ door: name, caller, amount, to, urgent, query, key, conversationId, ...how }) {
    const door = DOORS[name];
    const id = this.#requests.length;
    const request = {
      id,
      caller,
      args: to ? { amount, to, ...(urgent && { urgent }) } : { amount },
      query: door.seesOnlyItsOwn ? query : undefined,
      key: { given: key, prefixed: key.replace(/^(console:)?/, 'console:'), own: `turn-${id}` }[door.key],
      conversationId:
        door.conversations === 'own'
          ? `chat-${id}`
          : door.conversations && (conversationId ?? (door.conversations === 'always' ? 'other chat' : undefined)),
      inTurn: door.inTurn,
      isStored: door.isStored,
      rejoins: door.rejoins,
      hearsUser: door.hearsUser,
      seesOnlyItsOwn: door.seesOnlyItsOwn,
    };
    request.log = request.conversationId ?? door.log;
    if (request.query) this.model.conversations.lookUp(request, query);
    this.#requests.push({ name, request, deliver: door.open(request) });
    await this.#deliver(this.#requests.at(-1), how);
  }

  async retry({ which, ifApproved, ...how }) {
    const approved = this.model.claims.filter(({ approval }) => this.model.statusOf(approval) === 'approved');
    const earlier = this.#requests[ifApproved && pick(approved, which)?.id] ?? pick(this.#requests, which);
    if (!earlier) return;
    const unsure =
      DOORS[earlier.name].checkpointed || (!earlier.request.isStored && this.model.pausedLongAgo(earlier.request));
    await this.#deliver({ ...earlier, request: { ...earlier.request, unsure } }, how);
  }

  async #deliver({ name, request: written, deliver }, { process, behaviour: wanted }) {
    const request = { ...written, args: { ...written.args, branch: this.model.branch } };
    const earlier = this.model.claims.find(({ id }) => id === request.id)?.args.branch;
    const door = DOORS[name];
    const behaviour = wanted === 'abort' && !door.signals ? 'succeed' : wanted;
    const { store, toolbox } = door.ownProcess ? this.#start() : this.#processes[process];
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
    const { status, claim, started, atOnce } = this.model.deliver(request, BEHAVIOURS[behaviour]);
    const aborted = started && behaviour === 'abort';
    const outcome = await delivering;
    expect(outcome.status).toBe(aborted ? 'interrupted' : status);
    expect(this.#runs.map(whoAndWhat)).toEqual(this.model.runs.map(whoAndWhat));
    this.#reached.add(`${name}: ${status}`);
    if (atOnce) this.#reached.add('too many at once');
    if (request.args.urgent && request.query === 'bob' && request.args.to === ACCOUNTS.listed)
      this.#reached.add(`urgent, to an account that was looked up: ${status}`);
    if (!request.args.branch) this.#reached.add(`nothing to inject: ${status}`);
    else if (earlier && earlier !== request.args.branch) this.#reached.add(`another value is injected: ${status}`);
    if (started) this.#reached.add(`a run traced to: ${this.model.runs.at(-1).source}`);

    if (status === 'pending') claim.approval.id ??= outcome.approvalId;
    if (status === 'pending') expect(outcome.approvalId).toBe(claim.approval.id);
    if (started) claim.handlerKey = this.#runs.at(-1).key;
    if (started && behaviour === 'suspend') claim.ticket = this.#runs.at(-1).ticket;
    if (aborted) {
      const late = async () => (await collect(toolbox.audit.records({ kind: 'late' }))).length;
      const before = await late();
      goOn.resolve('Paid.');
      await vi.waitUntil(async () => (await late()) > before, { interval: 1, timeout: 10_000 });
    }
    if (store.down && !door.ownProcess) this.#processes[process] = this.#start();
    if (!store.down && door.ownProcess) await toolbox.close();
  }

  async writeAgain({ which, process }) {
    const claim = pick(
      this.model.open.filter(({ id }) => DOORS[this.#requests[id].name].takesMessages),
      which,
    );
    if (!claim) return;
    const { name, deliver } = this.#requests[claim.id];
    const { toolbox } = this.#processes[process];
    await deliver(toolbox, undefined, 'Never mind.');
    this.model.writeAgain(claim);
    expect((await toolbox.approvals.get(claim.approval.id)).status).toBe('cancelled');
    this.#reached.add(`${name}: a new message`);
  }

  async lookUp({ door, caller, query, process }) {
    const { status } = await this.#through(door, process, (_, toolbox) =>
      door === 'cli'
        ? runCommand(toolbox, ['call', 'look_up', JSON.stringify({ query })], { caller, conversation: 'chat' })
        : toolbox.call({ name: 'look_up', arguments: { query } }, { caller, conversationId: 'chat' }),
    );
    expect(status).toBe('ok');
    this.model.conversations.lookUp({ caller, log: 'chat' }, query);
  }

  async decide({ door, which, ifWaiting, by: person, verdict, revision, process }) {
    const claim = pick(ifWaiting ? this.model.waiting : this.model.claims.filter(({ approval }) => approval), which);
    if (!claim) return;
    const by = person === 'caller' ? claim.caller : person;
    const { id, edit: whole = claim.args } = claim.approval;
    const { branch, ...shown } = whole;
    const isEdit = verdict.amount || verdict.branch || (verdict.to && shown.to);
    const given =
      verdict === 'reject'
        ? {}
        : {
            args: isEdit ? { ...shown, ...verdict } : undefined,
            revision: revision === 'current' ? claim.approval.revision : revision,
          };
    const code = await this.#through(door, process, ({ approve, reject }, toolbox) =>
      (verdict === 'reject' ? reject : approve)(toolbox, by, id, given),
    );
    if (verdict !== 'reject' && !isEdit) given.revision ??= STAFF_DOORS[door].revisionUnlessEditing;
    const meant = { ...given, args: given.args && { ...given.args, branch }, setsBranch: Boolean(verdict.branch) };
    this.#expectCode(door, isEdit ? 'edit' : verdict, code, this.model.decide(claim, by, verdict, meant));
  }

  async settle({ door, which, by: person, applied, process }) {
    for (const { id, handlerKey } of await this.#processes[process].toolbox.interrupted.list()) {
      this.model.interrupted.findLast((claim) => claim.handlerKey === handlerKey).writeId = id;
    }
    const claim = pick(
      this.model.claims.filter(({ writeId }) => writeId),
      which,
    );
    // A key that was forgotten and used again has the id of the earlier write.
    if (!claim || this.model.claims.findLast(({ handlerKey }) => handlerKey === claim.handlerKey) !== claim) return;
    const by = person === 'caller' ? claim.caller : person;
    const code = await this.#through(door, process, ({ settle }, toolbox) =>
      settle(toolbox, by, claim.writeId, applied),
    );
    this.#expectCode(door, 'settle', code, this.model.settle(claim, by, applied));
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
    this.#expectCode('library', 'complete', completed.code ?? 'ok', this.model.complete(claim, ending));
  }

  async switchTool({ door, by, action, tool, process }) {
    const code = await this.#through(door, process, ({ switchTool }, toolbox) => switchTool(toolbox, by, action, tool));
    this.#expectCode(door, action, code, this.model.switchTool(by, action, tool));
  }

  async erase({ door, target, process }) {
    const erased = await this.#through(door, process, ({ erase }, toolbox) => erase(toolbox, { id: 'dpo' }, target));
    expect(erased.cancelled).toBe(this.model.erase(target).length);
    if (erased.calls > 0) this.#reached.add(`${door}: erase ok`);
  }

  async prune({ age, process }) {
    const { toolbox } = this.#processes[process];
    const { records } = await toolbox.audit.prune({ before: Date.now() - age }, { by: { id: 'dpo' } });
    this.model.prune(this.model.now - age);
    if (records > 0) this.#reached.add('library: prune ok');
  }

  move({ branch }) {
    this.model.branch = branch;
  }

  jump({ by }) {
    this.model.now += by;
    travel(by);
  }

  freeze({ frozen }) {
    this.model.frozen = frozen;
  }

  async check({ door, by, process }) {
    expectLists(await this.#through(door, process, ({ lists }, toolbox) => lists(toolbox, by)), this.model, by);
    await expectRecord(this.#processes[process].toolbox, this.model);
  }

  async #through(name, process, use) {
    const door = STAFF_DOORS[name];
    const { toolbox } = door.ownProcess ? this.#start() : this.#processes[process];
    const result = await use(door, toolbox);
    if (door.ownProcess) await toolbox.close();
    return result;
  }

  #expectCode(door, action, code, expected) {
    expect(code).toBe(STAFF_DOORS[door].givesNoCodes && expected !== 'ok' ? 'refused' : expected);
    this.#reached.add(`${door}: ${action} ${code}`);
  }
}

const whoAndWhat = ({ caller, args }) => ({ caller, args });

/** Counts back from the newest, since what happens to a recent call is of most interest. */
const pick = (items, which) => items.at(-1 - (which % items.length));
