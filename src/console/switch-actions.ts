import { refusal } from '../mcp/http-guard.ts';
import { action, TEXT } from './action.ts';
import { noSuchTool } from './tool-actions.ts';
import type { VisibleCalls } from './visible-calls.ts';

const SWITCH = { needs: 'disable', properties: { name: TEXT, reason: TEXT }, required: ['name'] as ['name'] } as const;

export const switchActions = {
  disabled: action({ properties: { name: TEXT }, required: [] }, ({ name }, { calls }) => disabledTools(calls, name)),

  disable: action(SWITCH, async ({ name, reason }, { toolbox, calls, user }) => {
    if (!toolbox.tools({ all: true }).some((tool) => tool.name === name)) return noSuchTool(name);
    await toolbox.disable(name, { by: user, reason });
    return disabledTools(calls, name);
  }),

  enable: action(SWITCH, async ({ name, reason }, { toolbox, calls, user }) => {
    const before = await disabledTools(calls, name);
    if (calls.tenant !== undefined && before.some(({ tenant }) => tenant === undefined)) {
      return refusal(403, 'This tool is disabled for every tenant, so only someone with no tenant can enable it.');
    }
    if (before.length === 0) return refusal(409, 'This tool is not disabled.');
    await toolbox.enable(name, { by: user, reason });
    return disabledTools(calls, name);
  }),
};

/** All disabled tools, or the entries of one. Who disabled it, and why, is given if the visitor can read that record. */
async function disabledTools(calls: VisibleCalls, name: string | undefined) {
  const entries = (await calls.disabled()).filter(({ tool }) => (name ?? tool) === tool);
  const explained = entries.map(async (entry) => {
    const { tool, tenant, since } = entry;
    const records = await calls.audit.list({ tool, outcome: 'disabled', since, until: Date.parse(since) + 1 });
    const record = records.find((each) => each.tenant === tenant);
    return { ...entry, by: record?.approver, reason: record?.reason };
  });
  return Promise.all(explained);
}
