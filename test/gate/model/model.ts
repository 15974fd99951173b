// What the gate promises, written as plainly as it can be: no store, no processes, nothing at the same time.
// It knows one write, `pay`, under the policy of `world.ts`.

export const [SECOND, HOUR, DAY] = [1000, 3_600_000, 86_400_000];
export const LEASE = 10 * SECOND;
export const SUSPENSION = DAY;
export const MAX_STARTS = 4;
export const BUDGET = 150;

/** The rules that ask about an amount. Both accept only supervisors, and `huge` needs two. */
const rulesFor = (amount) => [...(amount > 50 ? ['large'] : []), ...(amount > 85 ? ['huge'] : [])];
const isForSupervisors = (rule) => rule === 'large' || rule === 'huge';
const accepts = (rule, by, caller) => by.id !== caller.id && (!isForSupervisors(rule) || by.role === 'supervisor');
const unmet = (rules, votes, caller) =>
  rules.filter((rule) => votes.filter((by) => accepts(rule, by, caller)).length < (rule === 'huge' ? 2 : 1));

const same = (a, b) => a.id === b.id && a.tenant === b.tenant;
const reaches = (by, caller) => by.tenant === undefined || by.tenant === caller.tenant;
const hadNoEffect = ({ state, failedLate, settled }) =>
  state === 'failed' || state === 'not_run' || (failedLate && !settled);
const isInDoubt = (state) => state === 'interrupted' || state === 'suspended';

export class Model {
  now = 0;
  frozen = false;
  disabled = false;
  /** One for each key that has asked or started. */
  claims = [];
  /** Each start of the handler. */
  runs = [];

  /** Whether a delivery must wait for a run whose process has died. */
  mustWait(request) {
    const claim = this.#claimOf(request);
    if (claim && claim.amount !== request.amount) return false;
    if (claim?.run)
      return this.#stateOf(claim) === 'running' && (request.inTurn || !this.#denies(claim.run.amount, request, claim));
    if (claim?.approval || (request.unsure && !claim) || this.disabled || this.#denies(request.amount, request))
      return false;
    const states = this.#equalWrites(request).map((each) => this.#stateOf(each));
    return states.includes('running') && !states.some(isInDoubt);
  }

  /** The status of one delivery. `ending` is how the handler would end: `ok`, `failed`, `interrupted`, `running` or `suspended`. */
  deliver(request, ending) {
    const answer = this.#deliver(request, ending);
    const { status, claim = this.#claimOf(request) } = answer;
    // A door with no keys comes back for a suspended call with an equal one, until it has been told the outcome.
    if (request.rejoins && status === 'suspended') claim.uncollected = true;
    else if (request.rejoins && claim && ['ok', 'failed', 'interrupted'].includes(status)) claim.uncollected = false;
    return status === 'suspended' ? { ...answer, status: 'running' } : answer;
  }

  #deliver(request, ending) {
    const claim = this.#claimOf(request);
    if (request.unsure && !claim) return { status: 'interrupted' };
    if (claim && claim.amount !== request.amount) return { status: 'invalid' };
    if (claim?.run && request.inTurn) return { status: this.#stateOf(claim) };
    const amount = claim?.approval?.edit ?? request.amount;
    if (this.#denies(amount, request, claim)) return { status: 'denied' };
    if (claim?.run) return { status: this.#stateOf(claim) };

    const approval = claim && this.statusOf(claim.approval);
    if (approval === 'rejected') claim.told = true;
    if (approval === 'rejected' || approval === 'expired') return { status: 'denied' };
    if (this.disabled) return { status: 'not_run' };
    if (approval === 'pending') return { status: 'pending', claim };
    const budget = this.spentBy(request.caller) + amount > BUDGET ? ['budget'] : [];
    const inDoubt = this.#equalWrites(request).some((each) => isInDoubt(this.#stateOf(each)));
    const rules = [...rulesFor(amount), ...(inDoubt ? ['unsettled'] : []), ...budget];
    const holds = ({ asked, votes }) =>
      budget.every((rule) => asked.includes(rule)) && unmet(rulesFor(amount), votes, request.caller).length === 0;
    if (claim?.approval ? !holds(claim.approval) : rules.length > 0) {
      const approval = { status: 'pending', asked: rules, rules, votes: [], expiresAt: this.now + 7 * DAY };
      return { status: 'pending', claim: this.#save(Object.assign(claim ?? { ...request }, { approval })) };
    }

    if (this.#runsWithin(HOUR, request.caller).length >= MAX_STARTS) return { status: 'rate_limited' };
    const run = { caller: request.caller, log: request.log, amount, at: this.now, state: ending };
    this.runs.push(run);
    // Nothing was sent, so the key is known not to have run, and its approval still holds.
    if (ending === 'not_run') return { status: ending, claim: this.#save(claim ?? { ...request }), started: true };
    if (claim?.approval) claim.approval.status = 'used';
    return { status: ending, claim: this.#save(Object.assign(claim ?? { ...request }, { run })), started: true };
  }

  /** The code of a decision: `ok`, or why it is refused. `verdict` is `approve`, `reject` or an edited amount. */
  decide(claim, by, verdict) {
    const { approval, caller } = claim;
    if (!this.#isKept(claim) || !reaches(by, caller)) return 'not_found';
    const status = this.statusOf(approval);
    if (status !== 'pending') return status === 'expired' ? 'expired' : 'already_decided';
    const rules = [...approval.asked, ...unmet(approval.rules, approval.votes, caller)];
    const isAccepted = rules.some((rule) => accepts(rule, by, caller));
    if (!isAccepted && !(verdict === 'reject' && by.id === caller.id)) return 'not_allowed';
    if (typeof verdict === 'number' && verdict !== (approval.edit ?? claim.amount)) {
      // An approver's edit is judged without the model's messages.
      if (this.#denies(verdict, { ...claim, seesNothing: false })) return 'denied';
      if (rulesFor(verdict).some((rule) => !rules.includes(rule) && !accepts(rule, by, caller))) return 'not_allowed';
      const others = rules.filter((rule) => !isForSupervisors(rule));
      Object.assign(approval, { edit: verdict, rules: [...rulesFor(verdict), ...others], votes: [] });
    }
    if (verdict !== 'reject' && approval.votes.some(({ id }) => id === by.id)) return 'already_decided';
    approval.votes.push(by);
    if (verdict === 'reject') approval.status = 'rejected';
    else if (unmet(approval.rules, approval.votes, caller).length === 0) approval.status = 'approved';
    this.#save(claim);
    return 'ok';
  }

  settle(claim, by, applied) {
    if (!this.#isKept(claim) || !reaches(by, claim.caller)) return 'not_found';
    if (claim.run.settled) return 'already_decided';
    const state = this.#stateOf(claim);
    if (state !== 'interrupted') return state === 'running' || state === 'suspended' ? 'still_running' : 'not_found';
    if (!accepts(claim.approval?.asked.find(isForSupervisors), by, claim.caller)) return 'not_allowed';
    Object.assign(claim.run, { state: applied ? 'ok' : 'failed', settled: true });
    this.#save(claim);
    return 'ok';
  }

  /** The code of a completion that would end the run as `ending`. A late one that a person's finding doesn't fit reopens it. */
  complete(claim, ending) {
    const { run } = claim;
    if (!this.#isKept(claim)) return 'not_found';
    if (run.completed) return 'already_completed';
    const inTime = this.#stateOf(claim) === 'suspended';
    if (inTime) run.state = ending;
    else if (run.settled && run.state !== ending) Object.assign(run, { state: 'interrupted', settled: false });
    else if (!run.settled) run.failedLate = ending === 'failed';
    run.completed = true;
    this.#save(claim);
    return inTime ? 'ok' : 'expired';
  }

  get suspended() {
    return this.claims.filter((claim) => this.#stateOf(claim) === 'suspended');
  }

  spentBy(caller) {
    return this.#runsWithin(3 * HOUR, caller).reduce((sum, run) => sum + (hadNoEffect(run) ? 0 : run.amount), 0);
  }

  #runsWithin(span, caller) {
    return this.runs.filter((run) => same(run.caller, caller) && run.at + span > this.now);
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

  /** In the tenant `globex`, 6 is paid once in a conversation, and 7 only after another payment. */
  #denies(amount, { caller, log, seesNothing }, claim?) {
    if (this.frozen || amount === 13) return true;
    if (caller.tenant !== 'globex') return false;
    const isKnown = (run) => run.log === log && log !== 'new' && (log !== 'day' || run.at + DAY > this.now);
    const all = this.runs.filter((run) => same(run.caller, caller) && isKnown(run));
    if (log === undefined || all[0]?.at + 30 * DAY <= this.now) return true;
    const earlier = all.includes(claim?.run) ? all.slice(0, all.indexOf(claim.run)) : all;
    if (amount === 6) return earlier.some((run) => run.amount === 6 && !hadNoEffect(run));
    return amount === 7 && (seesNothing || !earlier.some((run) => run.state === 'ok' && !run.settled));
  }

  #stateOf({ run }) {
    const life = { running: LEASE, suspended: SUSPENSION }[run?.state];
    return life && run.at + life <= this.now ? 'interrupted' : run?.state;
  }

  #isKept(claim) {
    return (
      claim.savedAt + 30 * DAY > this.now || ['running', 'suspended', 'interrupted'].includes(this.#stateOf(claim))
    );
  }

  #save(claim) {
    if (!this.claims.includes(claim)) this.claims.push(claim);
    return Object.assign(claim, { savedAt: this.now });
  }

  #equalWrites({ caller, amount }) {
    return this.claims.filter((each) => same(each.caller, caller) && [each.amount, each.run?.amount].includes(amount));
  }

  /** By its key. With no key, the approval of an equal call in the same conversation. */
  #claimOf({ caller, key, amount, conversationId, rejoins }) {
    const own = this.claims.filter((claim) => same(claim.caller, caller) && this.#isKept(claim));
    if (key !== undefined) return own.find((claim) => claim.key === key);
    const left = own.findLast(
      (claim) => claim.uncollected && claim.amount === amount && claim.run.at + SUSPENSION > this.now,
    );
    if (rejoins && left) return left;
    const equal = own.filter((claim) => claim.amount === amount && claim.conversationId === conversationId);
    const open = equal.filter(({ approval, told }) => approval?.expiresAt > this.now && !told);
    const [claim] = ['approved', 'pending', 'rejected'].flatMap((status) =>
      open.filter((each) => each.approval.status === status),
    );
    return claim;
  }
}
