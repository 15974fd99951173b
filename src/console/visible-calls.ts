import type { Audit } from '../gate/audit/audit.ts';
import { tenantOf } from '../gate/caller.ts';
import type { Toolbox } from '../toolbox/types.ts';

type Filter<Method extends keyof Audit> = Omit<NonNullable<Parameters<Audit[Method]>[0]>, 'tenant'>;

export type VisibleCalls = ReturnType<typeof visibleCalls>;

/** The calls, records and disabled tools of one tenant; with no tenant, all of them. */
export function visibleCalls(toolbox: Toolbox, tenant: string | undefined) {
  const { approvals, interrupted, suspended, audit } = toolbox;
  return {
    tenant,
    waiting: () => approvals.list({ tenant }),
    async approval(id: string) {
      const approval = await approvals.get(id);
      return tenant === undefined || (approval && tenantOf(approval.caller) === tenant) ? approval : undefined;
    },
    interrupted: () => interrupted.list({ tenant }),
    suspended: () => suspended.list({ tenant }),
    /** With those that are disabled for every tenant. */
    disabled: async () =>
      (await toolbox.disabled()).filter((each) => tenant === undefined || (each.tenant ?? tenant) === tenant),
    audit: {
      list: (filter: Filter<'list'>) => audit.list({ ...filter, tenant }),
      records: (filter: Filter<'records'>) => audit.records({ ...filter, tenant }),
      export: (filter: Filter<'export'>) => audit.export({ ...filter, tenant }),
      stats: (filter: Filter<'stats'>) => audit.stats({ ...filter, tenant }),
    },
  };
}
