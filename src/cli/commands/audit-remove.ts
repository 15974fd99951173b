import type { Command } from 'commander';
import type { EraseTarget } from '../../gate/audit/subject.ts';
import type { Progress } from '../../store/store.ts';
import type { Caller } from '../../tool/tool.ts';
import { count } from '../output.ts';
import { type ProgressBar, progressBar } from '../progress-bar.ts';
import type { Session } from '../session.ts';
import { asOption } from './approvals.ts';

interface RemovalFlags {
  as: Caller;
  reason?: string;
  dryRun?: boolean;
}

interface EraseFlags extends RemovalFlags {
  caller?: string;
  conversation?: string;
  containing?: string;
  /** `--no-tenant` makes it false. */
  tenant?: string | false;
  compact?: boolean;
}

export function registerRemovals(audit: Command, session: Session): void {
  withRemovalFlags(audit.command('erase'))
    .description("erase one caller's data, one conversation's, or all that holds a text")
    .option('--caller <id>', 'the data of this caller')
    .option('--conversation <id>', 'the data of this conversation')
    .option('--containing <text>', 'all that holds this text')
    .option('--tenant <id>', 'only within this tenant')
    .option('--no-tenant', 'only among callers who have no tenant')
    .option('--compact', 'rewrite a SQLite file of any size, though calls must wait for that')
    .action(async ({ as: by, reason, dryRun, compact, caller, conversation, containing, tenant }: EraseFlags) => {
      if ([caller, conversation, containing].filter((given) => given !== undefined).length !== 1) {
        throw new Error('Say what to erase with one of --caller, --conversation and --containing.');
      }
      const target = { caller, conversationId: conversation, containing, tenant: tenant === false ? null : tenant };
      const toolbox = await session.toolbox();
      const erased = await withProgressBar((onProgress) =>
        toolbox.audit.erase(target as EraseTarget, { by, reason, dryRun, compact, onProgress }),
      );
      const { records, calls, cancelled, histories, conversations, compacted } = erased;
      session.report(erased, () => [
        `${dryRun ? 'Would erase' : 'Erased'} the data of ${count(records, 'record')} and ${count(calls, 'stored call')}, ` +
          `the history of ${count(histories, 'conversation')}, and ${count(conversations, 'stored conversation')}.`,
        ...(cancelled > 0 ? [`${dryRun ? 'Would cancel' : 'Cancelled'} ${count(cancelled, 'approval')}.`] : []),
        ...(dryRun || compacted
          ? []
          : [
              "Copies may remain in the store's files. On SQLite, run this again with --compact. On PostgreSQL, run VACUUM FULL.",
            ]),
      ]);
    });

  withRemovalFlags(audit.command('prune'))
    .description('drop the oldest records')
    .requiredOption('--before <time>', 'those before this time, such as 2026-01-01')
    .option('--force', 'also those that a follower has not been given')
    .action(async ({ as: by, before, ...options }: RemovalFlags & { before: string; force?: boolean }) => {
      const toolbox = await session.toolbox();
      const pruned = await withProgressBar((onProgress) =>
        toolbox.audit.prune({ before }, { by, ...options, onProgress }),
      );
      session.report(pruned, () => [
        `${options.dryRun ? 'Would drop' : 'Dropped'} ${count(pruned.records, 'record')}.`,
        ...(pruned.heldBy === undefined
          ? []
          : [`The follower "${pruned.heldBy}" has not been given the rest. --force drops them too.`]),
      ]);
    });
}

function withRemovalFlags(command: Command): Command {
  return command
    .option('--dry-run', 'change nothing, and tell what would be removed')
    .option('--reason <text>', 'why, for the record')
    .addOption(asOption());
}

async function withProgressBar<T>(work: (onProgress: (progress: Progress) => void) => Promise<T>): Promise<T> {
  let bar: ProgressBar | undefined;
  let shown = 0;
  try {
    return await work(({ done, total }) => {
      if (total > 0) bar ??= progressBar(total);
      bar?.advance(done - shown);
      shown = done;
    });
  } finally {
    bar?.clear();
  }
}
