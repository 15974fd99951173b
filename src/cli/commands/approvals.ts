import { type Command, Option } from 'commander';
import {
  APPROVAL_STATUSES,
  type Approval,
  type ApprovalFilter,
  type Approving,
  type Refusal,
} from '../../gate/approvals/types.ts';
import { tenantOf } from '../../gate/caller.ts';
import type { Approver } from '../../gate/policy/types.ts';
import { originInWords } from '../../gate/provenance/in-words.ts';
import { stillNeeded } from '../next-steps.ts';
import { callerOption } from '../options.ts';
import { table, warn } from '../output.ts';
import { EXIT, OPERATOR, type Session } from '../session.ts';

const SOMEONE = `'{"id":"ann","role":"supervisor"}'`;

export function registerApprovals(program: Command, session: Session): void {
  const approvals = program
    .command('approvals')
    .description('list, approve or reject the calls that wait for a person');

  approvals
    .command('list', { isDefault: true })
    .description('list approvals, oldest first')
    .addOption(new Option('--status <status>').choices([...APPROVAL_STATUSES, 'all']).default('pending'))
    .option('--caller <id>', 'only those of this caller')
    .option('--tenant <id>', 'only those of this tenant')
    .option('--tool <name>', 'only those for this tool')
    .option('--conversation <id>', 'only those of this conversation')
    .action(async ({ conversation, ...filter }: ApprovalFilter & { conversation?: string }) => {
      const list = await (await session.toolbox()).approvals.list({ ...filter, conversationId: conversation });
      const none = `No ${filter.status === 'all' ? '' : `${filter.status} `}approvals.`;
      session.report(list, () => (list.length === 0 ? [none] : separated(list.map(describe))));
    });

  approvals
    .command('approve <id>')
    .description('approve a call; it runs when its caller repeats it')
    .option('--args <json>', 'run it with these arguments instead')
    .option('--revision <n>', 'the revision that you saw, if someone has edited the call', Number)
    .option('--note <text>', 'for the record and other approvers; the model is not told')
    .addOption(asOption())
    .action(async (id: string, { as: by, args, revision, note }: Omit<Approving, 'by'> & { as: Approver }) => {
      const { toolbox, context } = await session.config();
      // Whoever names neither has seen only what the model asked for.
      const seen = revision ?? (args === undefined ? 0 : undefined);
      const decided = await toolbox.approvals.approve(id, { by, context, args, revision: seen, note });
      const waiting = decided.ok && decided.approval.status === 'pending' && stillNeeded(decided.approval);
      conclude(
        session,
        decided,
        waiting ? `Your approval is recorded. ${waiting}` : 'Approved. The call runs when its caller repeats it.',
      );
    });

  approvals
    .command('reject <id>')
    .description('reject a call')
    .option('--reason <text>', 'what the model is told')
    .option('--note <text>', 'for the record and other approvers; the model is not told')
    .addOption(asOption())
    .action(async (id: string, { as: by, reason, note }: { reason?: string; note?: string; as: Approver }) => {
      const { toolbox, context } = await session.config();
      const decided = await toolbox.approvals.reject(id, { by, context, reason, note });
      conclude(session, decided, 'Rejected.');
    });

  approvals
    .command('interrupted')
    .description('list the writes whose outcome is unknown')
    .action(async () => {
      const writes = await (await session.toolbox()).interrupted.list();
      const described = writes.map(({ id, tool, args, caller, tenant, handlerKey, startedAt, reason, running, late }) =>
        table([
          ['id', id],
          ['call', `${tool}(${JSON.stringify(args)})`],
          ['caller', withTenant(caller, tenant)],
          ['started', startedAt],
          ["handler's key", handlerKey],
          ['what happened', running ? `${reason} Its handler is still running.` : reason],
          ...(late ? [['it then ended', `${late.status}: ${late.text}`]] : []),
        ]),
      );
      session.report(writes, () => (writes.length === 0 ? ['No interrupted writes.'] : separated(described)));
    });

  approvals
    .command('settle <id>')
    .description('record whether an interrupted write took effect')
    .addOption(new Option('--applied', 'it did').conflicts('notApplied'))
    .option('--not-applied', 'it did not')
    .option('--reason <text>', 'how you know')
    .addOption(asOption())
    .action(async (id: string, options: { applied?: true; notApplied?: true; reason?: string; as: Approver }) => {
      const { applied = false, notApplied, reason } = options;
      if (!applied && !notApplied) throw new Error('Say whether the write took effect: --applied or --not-applied.');
      const { toolbox, context } = await session.config();
      conclude(session, await toolbox.interrupted.settle(id, { by: options.as, context, applied, reason }), 'Settled.');
    });
}

export function asOption(): Option {
  const help = `decide as this person, such as ${SOMEONE}`;
  const option = new Option('--as <id|json>', help).default(OPERATOR, 'the operator');
  return Object.assign(option, { parseArg: callerOption().parseArg });
}

function conclude(session: Session, result: { ok: true } | Refusal, done: string): void {
  if (!result.ok) session.exitCode = EXIT.findings;
  session.report(result, () => [result.ok ? done : result.message]);
  if (!result.ok && result.code === 'not_allowed' && !session.json)
    warn(`To decide as someone else, pass --as ${SOMEONE}.`);
}

function describe(approval: Approval): string[] {
  const { approvalId, status, tool, args, editedArgs, caller, rules, reason, expiresAt, decision } = approval;
  const rows = [
    ['id', approvalId],
    ['call', `${tool}(${JSON.stringify(args)})`],
    editedArgs && ['edited to', `${tool}(${JSON.stringify(editedArgs)})`],
    status === 'pending' && approval.revision ? ['revision', String(approval.revision)] : undefined,
    approval.summary ? ['summary', approval.summary] : undefined,
    ['caller', withTenant(caller.id, tenantOf(caller))],
    ['rule', `${rules.join(', ')}${reason ? `: ${reason}` : ''}`],
    ...(approval.notes?.origins ?? []).map((origin) => ['origin', originInWords(origin)]),
    ['status', status === 'pending' ? `pending until ${expiresAt}` : status],
    approval.waitsFor && approval.votes && ['approved by', approval.votes.map(({ by }) => by.id).join(', ')],
    status === 'pending' && approval.waitsFor ? ['needs', stillNeeded(approval)] : undefined,
    decision && ['decided', `${decision.at} by ${decision.by.id}${decision.reason ? `: ${decision.reason}` : ''}`],
    decision?.note ? ['note', decision.note] : undefined,
  ];
  return table(rows.filter((row) => row !== undefined));
}

const withTenant = (id: string, tenant: string | undefined) => (tenant === undefined ? id : `${id} of ${tenant}`);

const separated = (blocks: string[][]) => blocks.flatMap((block) => ['', ...block]).slice(1);
