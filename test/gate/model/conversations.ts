// The part of the model that knows what has happened in each conversation: the history, and where an account came from.

export const [SECOND, HOUR, DAY] = [1000, 3_600_000, 86_400_000];
export const KEPT_FOR = 30 * DAY;

/** The user names one account, the address book vouches for one, and one stands only in the text of a result. */
export const ACCOUNTS = { named: 'acc-named', listed: 'acc-listed', mentioned: 'acc-mentioned' };

export const same = (a, b) => a.id === b.id && a.tenant === b.tenant;

/**
 * A request's `log` is its conversation, `day` for its caller's last day, `new` for one that begins with it, or nothing.
 * An entry has the account that the model has `given`, and perhaps its `run`, or the account that its result `vouches` for.
 */
export class Conversations {
  #logs = [];
  #clock;

  constructor(clock) {
    this.#clock = clock;
  }

  add({ caller, log: name }, entry = {}) {
    if (name === undefined || name === 'new') return;
    if (!this.#logOf({ caller, log: name })) this.#logs.push({ caller, name, entries: [] });
    this.#logOf({ caller, log: name }).entries.push({ ...entry, at: this.#clock.now });
  }

  /** The address book hands back an account that it is asked for, and otherwise gives its own. */
  lookUp(request, query) {
    const account = query.startsWith('acc-') ? query : ACCOUNTS.listed;
    this.add(request, { given: query, vouches: account, reader: request.id });
  }

  erase(covers) {
    for (const log of this.#logs) {
      if (log.entries.length > 0 && covers(log.caller, log.name))
        Object.assign(log, { entries: [], erasedAt: this.#clock.now });
    }
  }

  /** The entries that count for a request, or nothing if some are lost. */
  entriesOf(request) {
    if (request.log === undefined) return undefined;
    const { now } = this.#clock;
    const { entries = [], erasedAt } = this.#logOf(request) ?? {};
    if (request.log === 'day') return erasedAt + DAY > now ? undefined : entries.filter(({ at }) => at + DAY > now);
    return erasedAt !== undefined || entries[0]?.at + KEPT_FOR <= now ? undefined : entries;
  }

  /** The trusted source of a request's account, if it has one. For an urgent payment, only the user is one. */
  sourceOf(request) {
    const { to, urgent } = request.args;
    if (request.hearsUser && to === ACCOUNTS.named) return 'user';
    if (urgent) return undefined;
    const entries = this.entriesOf(request) ?? [];
    const isEcho = entries.find(({ given, vouches }) => given === to || vouches === to)?.given === to;
    const wasRead = ({ vouches, reader }) => vouches === to && (!request.seesOnlyItsOwn || reader === request.id);
    if (!isEcho && entries.some(wasRead)) return 'field';
    return entries.some(({ run }) => run?.approved && run.args.to === to && !run.args.urgent) ? 'approval' : undefined;
  }

  #logOf({ caller, log }) {
    return this.#logs.find((each) => same(each.caller, caller) && each.name === log);
  }
}
