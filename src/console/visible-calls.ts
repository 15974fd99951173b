import type { Audit } from '../gate/audit/audit.ts';
import { canReach, tenantOf } from '../gate/caller.ts';
import type { Caller } from '../tool/tool.ts';
import type { Toolbox } from '../toolbox/types.ts';
import { approvalFor, exportFor, recordFor } from './private-notes.ts';

type Filter<Method extends keyof Audit> = NonNullable<Parameters<Audit[Method]>[0]>;

export type VisibleCalls = ReturnType<typeof visibleCalls>;

/** The calls, records and disabled tools of the user's tenant, or with no tenant all, less the notes on the user's own calls. */
export function visibleCalls(toolbox: Toolbox, user: Caller) {
  const tenant = tenantOf(user);
  const { approvals, interrupted, suspended, audit } = toolbox;
  const scoped = <F extends { tenant?: string }>(filter: F): F => ({ ...filter, tenant: tenant ?? filter.tenant });
  return {
    tenant,
    waiting: async () => (await approvals.list({ tenant })).map((approval) => approvalFor(user.id, approval)),
    async approval(id: string) {
      const approval = await approvals.get(id);
      return approval && canReach(user, approval.caller) ? approvalFor(user.id, approval) : undefined;
    },
    interrupted: () => interrupted.list({ tenant }),
    suspended: () => suspended.list({ tenant }),
    /** With those that are disabled for every tenant. */
    disabled: async () =>
      (await toolbox.disabled()).filter((each) => tenant === undefined || (each.tenant ?? tenant) === tenant),
    audit: {
      list: async (filter: Filter<'list'>) =>
        (await audit.list(scoped(filter))).map((record) => recordFor(user.id, record)),
      async *records(filter: Filter<'records'>) {
        for await (const record of audit.records(scoped(filter))) yield recordFor(user.id, record);
      },
      export: (filter: Filter<'export'>) => exportFor(user.id, audit, scoped(filter)),
      stats: (filter: Filter<'stats'>) => audit.stats(scoped(filter)),
    },
  };
}
