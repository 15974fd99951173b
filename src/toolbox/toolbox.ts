import { approve, getApproval, listApprovals, reject } from '../gate/approvals.ts';
import { auditOf } from '../gate/audit.ts';
import { deferral } from '../gate/deferral.ts';
import { openGate } from '../gate/gate.ts';
import { interruptedOf } from '../gate/interrupted.ts';
import type { Rule, ToolPattern } from '../gate/policy.ts';
import { readLimits, readRules } from '../gate/read-policy.ts';
import { isSource, Registry } from '../gate/registry.ts';
import type { Settings } from '../gate/site.ts';
import { millisecondsOf } from '../gate/time.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import { forApi } from './for-api.ts';
import { lazySearch } from './search/lazy-search.ts';
import { GATE, type Toolbox, type ToolboxOptions, type Tools } from './types.ts';

/** A misspelt `rules` or `store` must not be taken for none. */
const OPTIONS: Record<keyof ToolboxOptions, true> = {
  tools: true,
  rules: true,
  limits: true,
  store: true,
  timeout: true,
  maxResultLength: true,
  approvalTtl: true,
  keyTtl: true,
  hashKey: true,
  tracing: true,
  embed: true,
  deferred: true,
};

/** Puts tools behind one gate: every call is checked, ruled on, limited and recorded. */
export function createToolbox<T extends Tools, const Patterns extends readonly ToolPattern[] = readonly ToolPattern[]>(
  options: ToolboxOptions<T, Patterns>,
): Toolbox {
  const members = isSource(options?.tools) ? [options.tools] : options?.tools;
  if (!Array.isArray(members))
    throw new TypeError('createToolbox needs `tools`: a list of tools, or a source of them.');
  refuseUnknownFields(options, Object.keys(OPTIONS), 'The toolbox');
  if (options.store !== undefined && typeof options.store?.transact !== 'function') {
    throw new TypeError("`store` is not a store. Make one with sqliteStore or postgresStore from 'toolcrib/store'.");
  }
  const rules = readRules((options.rules ?? []) as readonly Rule[]);
  const settings = settingsOf(options, rules);
  const deferred = options.deferred ? deferral((query, given) => search(query, given)) : undefined;
  const registry: Registry = new Registry(members, rules, readLimits(options.limits ?? []), deferred);
  const search = lazySearch(registry, options.embed);
  const { site, gate, close } = openGate(registry, settings, options);

  const toolbox: Toolbox = {
    call: gate.call,
    tools: ({ caller, all } = {}) => (all ? registry.all : registry.offeredTo(caller)),
    search,
    for: (api, forOptions) => forApi(toolbox, api, forOptions),
    subscribe: (listener) => registry.subscribe(listener),
    get setAside() {
      return registry.setAside;
    },
    rules: registry.rules,
    limits: registry.limits,
    policyOf: (name) => registry.policyOf(name),
    approvals: {
      list: (filter) => listApprovals(site, filter),
      get: (approvalId) => getApproval(site, String(approvalId)),
      // A decision that is spread from a request must not bring `ownCall` with it.
      approve: (approvalId, decision) => approve(site, String(approvalId), { ...decision, ownCall: undefined }),
      reject: (approvalId, decision) => reject(site, String(approvalId), decision),
    },
    interrupted: interruptedOf(site),
    audit: auditOf(site),
    close: async ({ wait = '3s' } = {}) => close(millisecondsOf(wait, '`wait`')),
  };
  return Object.assign(toolbox, { [GATE]: gate });
}

function settingsOf(options: Omit<ToolboxOptions, 'rules'>, rules: readonly Rule[]): Settings {
  const { timeout = '30s', maxResultLength = 50_000, approvalTtl = '7d', keyTtl = '30d', tracing = true } = options;
  if (!(maxResultLength >= 1)) throw new TypeError('`maxResultLength` must be a number of characters above 0.');
  if (options.hashKey !== undefined && !(options.hashKey.length >= 16)) {
    throw new TypeError('`hashKey` must be random text of at least 16 characters.');
  }
  const approvalTtlMs = millisecondsOf(approvalTtl, '`approvalTtl`');
  const keyTtlMs = millisecondsOf(keyTtl, '`keyTtl`');
  const lives = rules.map(({ name, expiresIn = approvalTtlMs }) =>
    millisecondsOf(expiresIn, `Rule "${name}": \`expiresIn\``),
  );
  if (keyTtlMs <= Math.max(approvalTtlMs, ...lives)) {
    throw new TypeError(
      'A key must be kept for longer than an approval lives. Raise `keyTtl`, or lower `approvalTtl` and `expiresIn`.',
    );
  }
  return { timeoutMs: millisecondsOf(timeout, '`timeout`'), maxResultLength, approvalTtlMs, keyTtlMs, tracing };
}
