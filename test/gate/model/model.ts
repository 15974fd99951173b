// What the gate promises, written as plainly as it can be: no store, no processes, nothing at the same time.
// It knows one write, `pay`, under the policy of `world.ts`.

export const [SECOND, HOUR, DAY] = [1000, 3_600_000, 86_400_000];
export const LEASE = 10 * SECOND;
export const MAX_STARTS = 4;

const same = (a, b) => a.id === b.id && a.tenant === b.tenant;
const reaches = (by, caller) => by.tenant === undefined || by.tenant === caller.tenant;

export class Model {
  now = 0;
  frozen = false;
  /** One for each key that has asked or started. */
  claims = [];
  /** Each start of the handler. */
  runs = [];

  /** Whether a delivery must wait for a run whose process has died. */
  mustWait(request) {
    const claim = this.#claimOf(request);
    if (claim?.run) return this.#stateOf(claim) === 'running' && (request.inTurn || !this.#denies(claim.run.amount));
    if (claim || request.unsure || this.#denies(request.amount)) return false;
    const states = this.#equalWrites(request).map((each) => this.#stateOf(each));
    return states.includes('running') && !states.includes('interrupted');
  }

  /** The status of one delivery. `ending` is how the handler would end: `ok`, `failed`, `interrupted` or `running`. */
  deliver(request, ending) {
    const claim = this.#claimOf(request);
    if (request.unsure && !claim) return { status: 'interrupted' };
    if (claim && claim.amount !== request.amount) return { status: 'invalid' };
    if (claim?.run && request.inTurn) return { status: this.#stateOf(claim) };
    const amount = claim?.approval?.edit ?? request.amount;
    if (this.#denies(amount)) return { status: 'denied' };
    if (claim?.run) return { status: this.#stateOf(claim) };

    const approval = claim && this.statusOf(claim.approval);
    if (approval === 'rejected') claim.told = true;
    if (approval === 'rejected' || approval === 'expired') return { status: 'denied' };
    if (approval === 'pending') return { status: 'pending', claim };
    const inDoubt = this.#equalWrites(request).some((each) => this.#stateOf(each) === 'interrupted');
    if (!claim && (amount > 50 || inDoubt)) {
      const asked = { status: 'pending', needsSupervisor: amount > 50, expiresAt: this.now + 7 * DAY };
      return { status: 'pending', claim: this.#save({ ...request, approval: asked }) };
    }

    const recent = this.runs.filter((run) => same(run.caller, request.caller) && run.at + HOUR > this.now);
    if (recent.length >= MAX_STARTS) return { status: 'rate_limited' };
    const run = { caller: request.caller, amount, at: this.now, state: ending };
    this.runs.push(run);
    if (claim) claim.approval.status = 'used';
    return { status: ending, claim: this.#save(Object.assign(claim ?? { ...request }, { run })), started: true };
  }

  /** The code of a decision: `ok`, or why it is refused. `verdict` is `approve`, `reject` or an edited amount. */
  decide(claim, by, verdict) {
    const { approval, caller } = claim;
    if (!this.#isKept(claim) || !reaches(by, caller)) return 'not_found';
    const status = this.statusOf(approval);
    if (status !== 'pending') return status === 'expired' ? 'expired' : 'already_decided';
    if (!this.#accepts(claim, by) && !(verdict === 'reject' && by.id === caller.id)) return 'not_allowed';
    if (typeof verdict === 'number' && verdict !== claim.amount) {
      if (this.#denies(verdict)) return 'denied';
      if (verdict > 50 && by.role !== 'supervisor') return 'not_allowed';
      approval.edit = verdict;
    }
    approval.status = verdict === 'reject' ? 'rejected' : 'approved';
    this.#save(claim);
    return 'ok';
  }

  settle(claim, by, applied) {
    if (!this.#isKept(claim) || !reaches(by, claim.caller)) return 'not_found';
    if (claim.run.settled) return 'already_decided';
    const state = this.#stateOf(claim);
    if (state !== 'interrupted') return state === 'running' ? 'still_running' : 'not_found';
    if (!this.#accepts(claim, by)) return 'not_allowed';
    Object.assign(claim.run, { state: applied ? 'ok' : 'failed', settled: true });
    this.#save(claim);
    return 'ok';
  }

  get waiting() {
    return this.claims.filter((claim) => this.#isKept(claim) && this.statusOf(claim.approval) === 'pending');
  }

  get interrupted() {
    return this.claims.filter((claim) => this.#stateOf(claim) === 'interrupted');
  }

  statusOf(approval) {
    const open = approval?.status === 'pending' || approval?.status === 'approved';
    return open && approval.expiresAt <= this.now ? 'expired' : approval?.status;
  }

  #denies(amount) {
    return this.frozen || amount === 13;
  }

  #accepts({ approval, caller }, by) {
    return by.id !== caller.id && (!approval?.needsSupervisor || by.role === 'supervisor');
  }

  #stateOf({ run }) {
    return run?.state === 'running' && run.at + LEASE <= this.now ? 'interrupted' : run?.state;
  }

  #isKept(claim) {
    return claim.savedAt + 30 * DAY > this.now || ['running', 'interrupted'].includes(this.#stateOf(claim));
  }

  #save(claim) {
    if (!this.claims.includes(claim)) this.claims.push(claim);
    return Object.assign(claim, { savedAt: this.now });
  }

  #equalWrites({ caller, amount }) {
    return this.claims.filter((each) => same(each.caller, caller) && [each.amount, each.run?.amount].includes(amount));
  }

  /** By its key. With no key, the approval of an equal call in the same conversation. */
  #claimOf({ caller, key, amount, conversationId }) {
    const own = this.claims.filter((claim) => same(claim.caller, caller) && this.#isKept(claim));
    if (key !== undefined) return own.find((claim) => claim.key === key);
    const equal = own.filter((claim) => claim.amount === amount && claim.conversationId === conversationId);
    const open = equal.filter(({ approval, told }) => approval?.expiresAt > this.now && !told);
    const [claim] = ['approved', 'pending', 'rejected'].flatMap((status) =>
      open.filter((each) => each.approval.status === status),
    );
    return claim;
  }
}
