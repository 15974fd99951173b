// What the gate promises, written as plainly as it can be: no store, no processes, nothing at the same time.
// It knows the three writes of `payments.ts`, and its policy.
import { Conversations, DAY, HOUR, KEPT_FOR, SECOND, same } from './conversations.ts';

export const LEASE = 10 * SECOND;
export const SUSPENSION = DAY;
export const MAX_STARTS = 4;
export const MAX_AT_ONCE = 2;
export const BUDGET = 150;

export const toolOf = ({ to, urgent }) => (to === undefined ? 'pay' : urgent ? 'wire' : 'transfer');
const equal = (a, b) => ['amount', 'to', 'urgent', 'branch'].every((field) => a?.[field] === b[field]);

/** The rules that ask about an amount. `huge` needs two approvals. */
const rulesFor = ({ amount }) => [...(amount > 50 ? ['large'] : []), ...(amount > 85 ? ['huge'] : [])];
const isAboutAmount = (rule) => rule === 'large' || rule === 'huge';
const isForSupervisors = (rule) => isAboutAmount(rule) || rule === 'untraced-target';
const accepts = (rule, by, caller) => by.id !== caller.id && (!isForSupervisors(rule) || by.role === 'supervisor');
const unmet = (rules, votes, caller) =>
  rules.filter((rule) => votes.filter((by) => accepts(rule, by, caller)).length < (rule === 'huge' ? 2 : 1));

export const reaches = (by, caller) => by.tenant === undefined || by.tenant === caller.tenant;
const hadNoEffect = ({ state, failedLate, settled }) =>
  state === 'failed' || state === 'not_run' || (failedLate && !settled);
const isInDoubt = (state) => state === 'interrupted' || state === 'suspended';
const isOpen = (status) => status === 'pending' || status === 'approved';

export class Model {
  now = 0;
  frozen = false;
  /** What the gate fills in. */
  branch = 'north';
  conversations = new Conversations(this);
  /** One for each key that has asked or started. */
  claims = [];
  /** Each start of a write's handler. */
  runs = [];
  /** Each tool that is off, and the tenant for which it is. */
  disabled = [];
  #places = 0;
  /** When each request that is a model's turn first paused, or else started. */
  #pausedAt = new Map();
  /** The conversations that the store keeps, by the id of their request. */
  #stored = new Map();

  /** Whether a delivery must wait for a run whose process has died. */
  mustWait(request) {
    // The run that died still holds its conversation.
    if (request.isStored) {
      const isHeld = this.#stateOf(this.#claimOf(request) ?? {}) === 'running';
      if (isHeld && !this.#stored.get(request.id).erased) return true;
      if (this.#storedEnd(request)) return false;
    }
    if (!request.args.branch) return false;
    const claim = this.#claimOf(request);
    if (claim && !equal(claim.args, request.args)) return false;
    const isDenied = this.#denies(claim?.approval?.edit ?? request.args, request, claim);
    if (claim?.run) return this.#stateOf(claim) === 'running' && (request.inTurn || !isDenied);
    if (claim?.approval || (request.unsure && !claim) || this.#isDisabled(request) || isDenied) return false;
    const states = this.#equalWrites(request).map((each) => this.#stateOf(each));
    return states.includes('running') && !states.some(isInDoubt);
  }

  /** The status of one delivery. `ending` is how the handler would end: `ok`, `failed`, `interrupted`, `running` or `suspended`. */
  deliver(request, ending) {
    const end = request.isStored && this.#storedEnd(request);
    if (end) return { status: end };
    const answer = this.#deliver(request, ending);
    const { status, started, replayed, claim = this.#claimOf(request) } = answer;
    if (!started && !replayed) this.conversations.add(request, { given: request.args.to });
    if (request.isStored) this.#saveConversation(request, status, claim);
    if (request.inTurn && ['pending', 'suspended'].includes(status) && !this.#pausedAt.has(request.id))
      this.#pausedAt.set(request.id, claim.run?.at ?? this.now);
    // A door with no keys comes back for a suspended call with an equal one, until it has been told the outcome.
    if (request.rejoins && status === 'suspended') claim.uncollected = true;
    else if (request.rejoins && claim && ['ok', 'failed', 'interrupted'].includes(status)) claim.uncollected = false;
    return status === 'suspended' ? { ...answer, status: 'running' } : answer;
  }

  /** Why a resume of a stored conversation sends no call, if it doesn't. */
  #storedEnd({ id }) {
    const stored = this.#stored.get(id);
    if (!stored) return undefined;
    if (stored.erased || stored.savedAt + KEPT_FOR <= this.now) return 'gone';
    if (stored.isOpen) return undefined;
    stored.savedAt = this.now;
    return 'over';
  }

  /** Nothing sends the key of a turn that has ended again, so its approval is cancelled. */
  #saveConversation(request, status, claim) {
    const waits = ['pending', 'suspended', 'running'].includes(status);
    if (!waits && this.open.includes(claim)) this.cancel(claim);
    this.#stored.set(request.id, { ...request, savedAt: this.now, isOpen: waits });
  }

  #deliver(request, ending) {
    const claim = this.#claimOf(request);
    if (request.unsure && !claim) return { status: 'interrupted' };
    if (!request.args.branch) return { status: 'denied' };
    if (claim && !equal(claim.args, request.args)) return { status: 'invalid' };
    const args = claim?.approval?.edit ?? request.args;
    if (!(claim?.run && request.inTurn) && this.#denies(args, request, claim)) return { status: 'denied' };
    if (claim?.run) return { status: this.#stateOf(claim), replayed: true };

    const approval = claim && this.statusOf(claim.approval);
    if (approval === 'rejected') claim.told = true;
    if (approval === 'rejected' || approval === 'expired') return { status: 'denied' };
    if (approval === 'cancelled' || this.#isDisabled(request)) return { status: 'not_run' };
    if (approval === 'pending') return { status: 'pending', claim };
    const source = this.conversations.sourceOf(request);
    const rules = this.#rulesThatAsk(request, args, source);
    if (claim?.approval ? !this.#stillHolds(claim.approval, rules, request) : rules.length > 0) {
      const edit = claim?.approval?.edit;
      const approval = { status: 'pending', asked: rules, rules, edit, revision: edit ? 1 : 0, votes: [] };
      // Any account but `modelsAccount` is an approver's choice.
      const modelsAccount = args.to === request.args.to ? args.to : undefined;
      Object.assign(approval, { modelsAccount, source, expiresAt: this.now + 7 * DAY });
      return { status: 'pending', claim: this.#enqueue(this.#save(claim, request, { approval })) };
    }

    if (this.#runsWithin(HOUR, request.caller).length >= MAX_STARTS) return { status: 'rate_limited' };
    if (this.#underWay(request.caller).length >= MAX_AT_ONCE) return { status: 'rate_limited', atOnce: true };
    const { caller, log } = request;
    const run = { caller, log, args, source, approved: Boolean(approval), at: this.now, state: ending };
    this.runs.push(run);
    this.conversations.add(request, { given: args.to, run });
    // Nothing was sent, so the key is known not to have run, and its approval still holds.
    if (ending === 'not_run')
      return { status: ending, claim: this.#enqueue(this.#save(claim, request)), started: true };
    if (claim?.approval) claim.approval.status = 'used';
    return { status: ending, claim: this.#save(claim, request, { run }), started: true };
  }

  #rulesThatAsk(request, args, source) {
    const inDoubt = this.#equalWrites(request).some((each) => isInDoubt(this.#stateOf(each)));
    return [
      ...rulesFor(args),
      ...(inDoubt ? ['unsettled-write'] : []),
      ...(this.spentBy(request.caller) + args.amount > BUDGET ? ['budget'] : []),
      ...(args.to !== undefined && !source ? ['untraced-target'] : []),
    ];
  }

  /** An approval passes a full budget or an untraced target only if it was asked for that. */
  #stillHolds({ asked, votes }, rules, { caller }) {
    const needed = rules.filter((rule) => rule !== 'unsettled-write');
    return needed.every((rule) => isAboutAmount(rule) || asked.includes(rule)) && !unmet(needed, votes, caller).length;
  }

  /** The code of a decision: `ok`, or why it is refused. An approval may come with `args` and the `revision` that was seen. */
  decide(claim, by, verdict, { args, revision, setsBranch } = {}) {
    const { approval, caller } = claim;
    if (!this.#isKept(claim) || !reaches(by, caller)) return 'not_found';
    const status = this.statusOf(approval);
    if (status !== 'pending') return status === 'expired' ? 'expired' : 'already_decided';
    if ((revision ?? approval.revision) !== approval.revision) return 'invalid';
    const rules = this.#rulesOf(claim);
    const mayAlwaysReject = verdict === 'reject' && (by.id === caller.id || by.operator);
    if (!rules.some((rule) => accepts(rule, by, caller)) && !mayAlwaysReject) return 'not_allowed';
    const hasOlderEdit = approval.revision > 0 && approval.votes.length === 0;
    if (verdict !== 'reject' && hasOlderEdit && (revision ?? args) === undefined) return 'invalid';
    if (setsBranch) return 'invalid';
    if (args && !equal(approval.edit ?? claim.args, args)) {
      // An approver's edit is judged without the model's messages.
      if (this.#denies(args, { ...claim, seesOnlyItsOwn: false })) return 'denied';
      const asks = [...rulesFor(args), ...(args.to === approval.modelsAccount ? [] : ['untraced-target'])];
      if (asks.some((rule) => !rules.includes(rule) && !accepts(rule, by, caller))) return 'not_allowed';
      const others = rules.filter((rule) => !isAboutAmount(rule));
      const edit = equal(args, claim.args) ? undefined : args;
      Object.assign(approval, { edit, rules: [...asks, ...others], votes: [], revision: approval.revision + 1 });
    }
    if (verdict !== 'reject' && approval.votes.some(({ id }) => id === by.id)) return 'already_decided';
    approval.votes.push(by);
    if (verdict === 'reject') approval.status = 'rejected';
    else if (unmet(approval.rules, approval.votes, caller).length === 0) approval.status = 'approved';
    else this.#enqueue(claim);
    claim.savedAt = this.now;
    return 'ok';
  }

  writeAgain(claim) {
    this.cancel(claim);
    if (claim.isStored) this.#saveConversation(claim, 'not_run');
  }

  cancel(claim) {
    claim.approval.status = 'cancelled';
    claim.savedAt = this.now;
  }

  mayApprove(claim, by) {
    const hasVoted = claim.approval.votes.some(({ id }) => id === by.id);
    return !hasVoted && this.#rulesOf(claim).some((rule) => accepts(rule, by, claim.caller));
  }

  #rulesOf({ approval, caller }) {
    return [...approval.asked, ...unmet(approval.rules, approval.votes, caller)];
  }

  settle(claim, by, applied) {
    if (!this.#isKept(claim) || !reaches(by, claim.caller)) return 'not_found';
    if (claim.run.settled) return 'already_decided';
    const state = this.#stateOf(claim);
    if (state !== 'interrupted') return state === 'running' || state === 'suspended' ? 'still_running' : 'not_found';
    if (!this.maySettle(claim, by)) return 'not_allowed';
    Object.assign(claim.run, { state: applied ? 'ok' : 'failed', settled: true });
    this.#reportEnd(claim);
    return 'ok';
  }

  maySettle({ approval, caller }, by) {
    return accepts(approval?.asked.find(isForSupervisors), by, caller);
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
    this.#reportEnd(claim);
    return inTime ? 'ok' : 'expired';
  }

  #reportEnd(claim) {
    claim.savedAt = this.now;
    this.conversations.add(claim.run);
  }

  /** Someone with a tenant switches a tool only for that tenant, and can't undo what was done for all. */
  switchTool({ tenant }, action, tool) {
    const own = this.disabled.filter((each) => each.tool === tool);
    if (action === 'disable') this.disabled.push({ tool, tenant });
    else if (tenant !== undefined && own.some((each) => each.tenant === undefined)) return 'not_allowed';
    else this.disabled = this.disabled.filter((each) => each.tool !== tool || !reaches({ tenant }, each));
    return 'ok';
  }

  #isDisabled({ args, caller }) {
    return this.disabled.some((each) => each.tool === toolOf(args) && reaches(each, caller));
  }

  /** Erases a tenant's caller, or one conversation. Keys stay spent and budgets used. Gives the approvals that it cancels. */
  erase({ tenant, conversationId }) {
    const covers = (caller, name) => (caller.tenant ?? null) === tenant && (conversationId ?? name) === name;
    this.conversations.erase(covers);
    for (const each of this.#stored.values()) each.erased ||= covers(each.caller, each.log);
    for (const run of this.runs) run.erased ||= covers(run.caller, run.log);
    const claims = this.claims.filter((each) => !each.erased && this.#isKept(each) && covers(each.caller, each.log));
    const cancelled = this.open.filter((claim) => claims.includes(claim));
    for (const claim of cancelled) this.cancel(claim);
    for (const claim of claims) {
      Object.assign(claim, { erased: true, savedAt: this.now });
      if (claim.approval) claim.approval.edit = undefined;
    }
    return cancelled;
  }

  /** Only the record changes. Keys, limits and conversations are as they were. */
  prune(before) {
    for (const run of this.runs) run.pruned ||= run.at < before;
  }

  spentBy(caller) {
    const runs = this.#runsWithin(3 * HOUR, caller);
    return runs.reduce((sum, run) => sum + (hadNoEffect(run) ? 0 : run.args.amount), 0);
  }

  #underWay(caller) {
    return this.runs.filter(
      (run) => same(run.caller, caller) && ['running', 'suspended'].includes(this.#stateOf({ run })),
    );
  }

  #runsWithin(span, caller) {
    return this.runs.filter((run) => same(run.caller, caller) && run.at + span > this.now);
  }

  get waiting() {
    return this.claims.filter((claim) => this.#isKept(claim) && this.statusOf(claim.approval) === 'pending');
  }

  /** Those that a new message of the user would cancel. */
  get open() {
    return this.claims.filter(({ approval }) => isOpen(this.statusOf(approval)));
  }

  get interrupted() {
    return this.claims.filter((claim) => this.#stateOf(claim) === 'interrupted');
  }

  get suspended() {
    return this.claims.filter((claim) => this.#stateOf(claim) === 'suspended');
  }

  statusOf(approval) {
    return isOpen(approval?.status) && approval.expiresAt <= this.now ? 'expired' : approval?.status;
  }

  /** In the tenant `globex`, 6 is paid once in a conversation, and 7 only after another payment. */
  #denies({ amount }, request, claim?) {
    if (this.frozen || amount === 13) return true;
    if (request.caller.tenant !== 'globex') return false;
    const all = this.conversations.entriesOf(request)?.flatMap(({ run }) => run ?? []);
    if (!all) return true;
    const earlier = all.includes(claim?.run) ? all.slice(0, all.indexOf(claim.run)) : all;
    if (amount === 6) return earlier.some((run) => run.args.amount === 6 && !hadNoEffect(run));
    return amount === 7 && (request.seesOnlyItsOwn || !earlier.some((run) => run.state === 'ok' && !run.settled));
  }

  #stateOf({ run }) {
    const life = { running: LEASE, suspended: SUSPENSION }[run?.state];
    return life && run.at + life <= this.now ? 'interrupted' : run?.state;
  }

  pausedLongAgo({ id }) {
    return this.#pausedAt.get(id) + KEPT_FOR <= this.now;
  }

  #isKept(claim) {
    return (
      claim.savedAt + KEPT_FOR > this.now || ['running', 'suspended', 'interrupted'].includes(this.#stateOf(claim))
    );
  }

  #save(existing, request, fields = {}) {
    const claim = existing ?? { ...request };
    if (!existing) this.claims.push(claim);
    return Object.assign(claim, fields, { savedAt: this.now, erased: false });
  }

  /** Of several equal approvals, a call with no key joins the one that has waited longest in its present form. */
  #enqueue(claim) {
    return Object.assign(claim, { place: this.#places++ });
  }

  #equalWrites({ caller, args }) {
    const own = this.claims.filter((each) => same(each.caller, caller));
    return own.filter((each) => equal(each.args, args) || equal(each.run?.args, args));
  }

  /** By its key. With no key, the approval of an equal call in the same conversation. */
  #claimOf({ caller, key, args, conversationId, rejoins }) {
    const own = this.claims.filter((claim) => same(claim.caller, caller) && this.#isKept(claim));
    if (key !== undefined) return own.find((claim) => claim.key === key);
    const equals = own.filter((claim) => equal(claim.args, args));
    const left = equals.findLast((claim) => claim.uncollected && claim.run.at + SUSPENSION + 7 * DAY > this.now);
    if (rejoins && left) return left;
    const open = equals.filter(
      (claim) =>
        claim.conversationId === conversationId && claim.approval?.expiresAt > this.now && !claim.told && !claim.erased,
    );
    const [claim] = ['approved', 'pending', 'rejected'].flatMap((status) =>
      open.filter((each) => each.approval.status === status).sort((a, b) => a.place - b.place),
    );
    return claim;
  }
}
