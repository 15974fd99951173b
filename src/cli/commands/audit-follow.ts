import { type Command, InvalidArgumentError } from 'commander';
import { anySignal } from '../../gate/time.ts';
import type { AuditFilter } from '../../store/record.ts';
import { describeError, table, warn, writeText } from '../output.ts';
import type { Session } from '../session.ts';

interface FollowOptions extends Omit<AuditFilter, 'conversationId' | 'before'> {
  name: string;
  untilIdle?: boolean;
  conversation?: string;
}

/** `follow` is the subcommand, with the record's filters on it. */
export function registerFollow(audit: Command, follow: Command, session: Session): void {
  follow
    .description('print each record as a line of JSON as it is written, going on where the last run stopped')
    .option('--name <name>', 'the name under which its place is kept', 'cli')
    .option('--after <seq>', 'where a name that is new starts (default: at the first record)', parseSeq)
    .option('--until-idle', 'stop once every record has been printed')
    .action(async ({ name, after, untilIdle, conversation, ...filter }: FollowOptions) => {
      const toolbox = await session.toolbox();
      const stop = anySignal([session.signal]);
      const print = async (record: object) => {
        if (await writeText(`${JSON.stringify(record)}\n`)) return;
        stop.abort();
        // The cursor must not pass a record that nobody took.
        throw new Error('Standard output is closed.');
      };
      await toolbox.follow(name, print, {
        after,
        untilIdle,
        filter: { ...filter, conversationId: conversation },
        signal: stop.signal,
        onError: (error) => warn(describeError(error)),
      });
    });

  audit
    .command('followers')
    .description('show how far each follower of the record has come')
    .option('--remove <name>', 'forget this follower, so that it no longer holds back pruning')
    .action(async ({ remove }: { remove?: string }) => {
      const { followers } = await session.toolbox();
      if (remove !== undefined && !(await followers.remove(remove)))
        throw new Error(`There is no follower "${remove}".`);
      const all = await followers.list();
      const rows = all.map(({ name, seq, lag, failures, active }) =>
        [name, seq, lag, failures, active ? 'yes' : 'no'].map(String),
      );
      const heading = ['NAME', 'SEQ', 'LAG', 'FAILURES', 'ACTIVE'];
      session.report(all, () => (all.length === 0 ? ['No followers.'] : table([heading, ...rows])));
    });
}

function parseSeq(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Expected the seq of a record, or 0.');
  return Number(text);
}
