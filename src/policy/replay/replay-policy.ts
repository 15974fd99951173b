import { type RunCheck, rowsOfChecks } from '../../gate/checks/check.ts';
import { notify } from '../../gate/notify.ts';
import { usesOf } from '../../gate/policy/policy-index.ts';
import type { PolicyFile } from '../../gate/policy/types.ts';
import { millisecondsOf } from '../../gate/time.ts';
import { withHelpOnMisuse } from '../../schema/help.ts';
import { refuseUnknownFields } from '../../schema/unknown-fields.ts';
import { spanOf } from '../../store/query.ts';
import type { AuditRecord, Time } from '../../store/record.ts';
import type { Progress, Row, Store } from '../../store/store.ts';
import type { Toolbox } from '../../toolbox/types.ts';
import { rehearsalOf, scratchStore, verdictOf } from '../rehearsal.ts';
import { appliedOf, Conversations, isStart } from './conversations.ts';
import { type Judging, judge } from './judge.ts';
import { haveSameLabels } from './origins.ts';
import { addToReport, emptyReport, type ReplayReport } from './report.ts';
import { Unknowns, WHY } from './unknowns.ts';

export interface ReplayOptions {
  /**
   * Skips earlier calls.
   *
   * They still count towards history and limits.
   */
  since?: Time;
  /** Skips later calls. */
  until?: Time;
  /** Receives progress, in records. */
  onProgress?(progress: Progress): void;
}

/** How many approvals, and how many calls that have not ended, are remembered. */
const MAX_REMEMBERED = 50_000;

/**
 * Judges the recorded calls by another policy file.
 *
 * `policy` takes the place of the toolbox's file, and rules in code stay. No handler runs, and nothing is written.
 *
 * The record shows no branches, so `history` is every call of an earlier turn. A call that would now be refused is left
 * out of later history and budgets.
 */
export function replayPolicy(toolbox: Toolbox, policy: PolicyFile, options: ReplayOptions = {}): Promise<ReplayReport> {
  return withHelpOnMisuse('policy', () => replayRecord(toolbox, policy, options));
}

async function replayRecord(toolbox: Toolbox, policy: PolicyFile, options: ReplayOptions): Promise<ReplayReport> {
  refuseUnknownFields(options, ['since', 'until', 'onProgress'], 'The third argument of replayPolicy');
  const { since, until } = spanOf(options);
  const replay = new Replay(toolbox, policy, since);
  const [last] = await toolbox.audit.list({ until, limit: 1 });
  let first: number | undefined;
  for await (const record of toolbox.audit.records({ since: Math.max(0, since - replay.longestWindowMs), until })) {
    if (!last || record.seq > last.seq) break;
    first ??= record.seq;
    await replay.hear(record);
    if (options.onProgress) notify(options.onProgress, { done: record.seq - first + 1, total: last.seq - first + 1 });
  }
  return replay.report;
}

class Replay {
  readonly report = emptyReport();
  readonly longestWindowMs: number;
  readonly #since: number;
  readonly #judging: Judging;
  readonly #store: Store;
  readonly #keepsConversations: boolean;
  readonly #capNames: ReadonlySet<string | undefined>;
  /** The approvals that have been seen, each with whether its call was counted as run when it asked. */
  readonly #approvals = new Map<string, boolean>();
  /** The calls whose amounts may yet come back. */
  readonly #running = new Map<string, { checks: readonly RunCheck[]; startedAt: number }>();
  #now = 0;

  constructor(recorded: Toolbox, policy: PolicyFile, since: number) {
    const store = scratchStore(() => this.#now);
    const toolbox = rehearsalOf(recorded, () => {}, { policy, store });
    const unknowns = new Unknowns();
    const presenting = new Set(recorded.tools({ all: true }).flatMap((tool) => (tool.present ? tool.name : [])));
    const clock = () => this.#now;
    this.longestWindowMs = Math.max(
      0,
      ...toolbox.limits.map(({ every }) => (every ? millisecondsOf(every, 'every') : 0)),
    );
    this.#since = since;
    this.#store = store;
    this.#keepsConversations = usesOf(toolbox).size > 0;
    this.#capNames = new Set(recorded.limits.flatMap(({ name, concurrent }) => (concurrent ? name : [])));
    this.#judging = {
      toolbox,
      hasSameLabels: haveSameLabels(recorded, toolbox),
      tools: new Map(toolbox.tools({ all: true }).map((tool) => [tool.name, tool])),
      conversations: new Conversations(recorded.audit, unknowns, (tool) => !presenting.has(tool)),
      unknowns,
      rows: {
        get: (id) => store.get(id) as Row | undefined,
        get now() {
          return clock();
        },
      },
    };
  }

  async hear(record: AuditRecord): Promise<void> {
    this.#now = Date.parse(record.time) || this.#now;
    const starts = this.#isJudged(record) && (await this.#judge(record));
    this.#judging.conversations.note(record, starts);
    const applied = this.#running.size > 0 ? appliedOf(record) : undefined;
    const run = applied === undefined ? undefined : this.#running.get(runIdOf(record));
    if (!run) return;
    this.#running.delete(runIdOf(record));
    this.#store.transact(rowsOfChecks(run.checks), (transaction) => {
      for (const check of run.checks) check.end?.(transaction, { startedAt: run.startedAt, leaseUntil: 0, applied });
    });
  }

  /** A call is judged where it first came to the policy, and again where it ran after an approval. */
  #isJudged(record: AuditRecord): boolean {
    const { kind, outcome, approvalId } = record;
    if (isStart(record)) return true;
    if (kind !== 'call' || this.#now < this.#since) return false;
    if (outcome === 'pending') return !this.#approvals.has(approvalId ?? '');
    return (outcome === 'denied' || outcome === 'rate_limited') && approvalId === undefined;
  }

  /** Tells whether the call would start here. If it would, it takes its share of the limits. */
  async #judge(record: AuditRecord): Promise<boolean> {
    const { approvalId, rule, outcome } = record;
    const ran = isStart(record);
    if (ran && approvalId && this.#approvals.get(approvalId)) return true;
    const isState = !ran && (rule === 'unsettled-write' || (outcome === 'rate_limited' && this.#capNames.has(rule)));
    const judgement = isState ? { why: WHY.state } : await judge(this.#judging, record);
    const isInSpan = this.#now >= this.#since;
    if (isInSpan && !(ran && approvalId)) addToReport(this.report, record, verdictOf(outcome) ?? 'allow', judgement);

    // A call that ran and would now ask is taken to be approved. One that can't be judged is taken to go as it went.
    const wouldRun = 'why' in judgement ? ran : ran ? judgement.checks !== undefined : judgement.verdict === 'allow';
    const starts = wouldRun || !isInSpan;
    if (!ran && approvalId) remember(this.#approvals, approvalId, starts);
    if (starts !== ran && this.#keepsConversations && record.conversationId !== undefined)
      await this.#judging.conversations.load(record);
    const { checks = [] } = judgement;
    if (!starts || checks.length === 0) return starts;
    this.#store.transact(rowsOfChecks(checks), (transaction) => {
      for (const check of checks) check.start?.(transaction, 0);
    });
    const followed = checks.filter(({ end }) => end);
    if (followed.length > 0 && ran)
      remember(this.#running, runIdOf(record), { checks: followed, startedAt: this.#now });
    return true;
  }
}

const runIdOf = ({ caller, tenant, key }: AuditRecord) => JSON.stringify([caller, tenant, key]);

function remember<T>(map: Map<string, T>, key: string, value: T): void {
  if (map.set(key, value).size <= MAX_REMEMBERED) return;
  for (const oldest of [...map.keys()].slice(0, MAX_REMEMBERED / 2)) map.delete(oldest);
}
