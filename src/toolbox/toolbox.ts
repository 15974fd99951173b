import type { Api } from '../dialect/entry.ts';
import { approve, checkDecision, reject } from '../gate/approvals/decisions.ts';
import { interruptedOf } from '../gate/approvals/interrupted.ts';
import { getApproval, listApprovals } from '../gate/approvals/read.ts';
import { auditOf } from '../gate/audit/audit.ts';
import { budgetUseOf } from '../gate/checks/budget-use.ts';
import { listDisabled, switchTool } from '../gate/checks/disabled-tools.ts';
import { deferral } from '../gate/deferral.ts';
import { followersOf } from '../gate/follow/cursors.ts';
import { follow } from '../gate/follow/follow.ts';
import { openGate } from '../gate/gate.ts';
import { PolicyIndex } from '../gate/policy/policy-index.ts';
import type { PolicyParts, Rule, ToolPattern } from '../gate/policy/types.ts';
import { isSource, Registry } from '../gate/registry.ts';
import { Masker } from '../gate/results/mask.ts';
import type { Settings } from '../gate/state.ts';
import { complete } from '../gate/suspension/complete.ts';
import { listSuspended } from '../gate/suspension/stored-call.ts';
import { millisecondsOf } from '../gate/time.ts';
import { addHelp, methodsWithHelp, withHelp, withHelpOnMisuse } from '../schema/help.ts';
import { refuseUnknownFields } from '../schema/unknown-fields.ts';
import { type ForOptions, forApi } from './for-api.ts';
import { lazySearch } from './search/lazy-search.ts';
import type { Toolbox, ToolboxOptions, Tools } from './types.ts';

/** A misspelt `rules` or `store` must not be taken for none. */
const OPTIONS: Record<keyof ToolboxOptions, true> = {
  tools: true,
  rules: true,
  limits: true,
  inject: true,
  provenance: true,
  policy: true,
  store: true,
  timeout: true,
  maxResultLength: true,
  approvalTtl: true,
  keyTtl: true,
  conversationTtl: true,
  hashKey: true,
  mask: true,
  tracing: true,
  embed: true,
  deferred: true,
};

/** Puts tools behind a gate that checks and records every call. */
export function createToolbox<T extends Tools, const Patterns extends readonly ToolPattern[] = readonly ToolPattern[]>(
  options: ToolboxOptions<T, Patterns>,
): Toolbox {
  return withHelp('reference/toolcrib', () => assembleToolbox(options));
}

function assembleToolbox(options: Omit<ToolboxOptions, 'rules'>): Toolbox {
  if (options?.tools instanceof Promise)
    throw new TypeError('`tools` is a promise. Put `await` before mcpTools or openapiTools.');
  const members = isSource(options?.tools) ? [options.tools] : options?.tools;
  if (!Array.isArray(members))
    throw new TypeError('createToolbox needs `tools`: a list of tools, or a source of them.');
  refuseUnknownFields(options, Object.keys(OPTIONS), 'The toolbox');
  if (options.store !== undefined && typeof options.store?.transact !== 'function') {
    throw addHelp(
      new TypeError(
        "`store` is not a store. Make one with sqliteStore, postgresStore or memoryStore from 'toolcrib/store'.",
      ),
      'stores',
    );
  }
  const policy = withHelp('rules', () => new PolicyIndex(options as Partial<PolicyParts>, options.policy));
  const settings = settingsOf(options, policy.asks);
  const deferred = options.deferred ? deferral((query, given) => search(query, given)) : undefined;
  const registry: Registry = new Registry(members, policy, deferred);
  const search = withHelp('search', () => lazySearch(registry, options.embed));
  const { state, gate, close } = openGate(registry, settings, options);

  return {
    call: gate.call,
    ...methodsWithHelp<Pick<Toolbox, 'tools' | 'for' | 'close'>>('reference/toolcrib', {
      tools(filter = {}) {
        refuseUnknownFields(filter, ['caller', 'all'], 'The filter');
        return filter.all ? registry.all : registry.offeredTo(filter.caller);
      },
      for: <A extends Api>(api: A, forOptions?: ForOptions) =>
        forApi(gate, (caller) => registry.offeredTo(caller), api, forOptions),
      async close(closeOptions = {}) {
        refuseUnknownFields(closeOptions, ['wait'], 'close');
        return close(millisecondsOf(closeOptions.wait ?? '3s', '`wait`'));
      },
    }),
    search,
    subscribe: (listener) => registry.subscribe(listener),
    get setAside() {
      return registry.setAside;
    },
    rules: policy.rules,
    limits: policy.limits,
    inject: policy.inject,
    policyOf: (name) => registry.policyOf(name),
    disable: (tool, how) => withHelpOnMisuse('rules', () => switchTool(state, tool, 'disabled', how)),
    enable: (tool, how) => withHelpOnMisuse('rules', () => switchTool(state, tool, 'enabled', how)),
    disabled: () => listDisabled(state),
    budgetUse: (name, whose) => withHelpOnMisuse('rules', () => budgetUseOf(state, name, whose)),
    approvals: methodsWithHelp<Toolbox['approvals']>('approvals', {
      list: (filter) => listApprovals(state, filter),
      get: (approvalId) => getApproval(state, String(approvalId)),
      approve: async (approvalId, decision) =>
        approve(state, String(approvalId), checkDecision(decision, 'args', 'revision', 'note')),
      reject: async (approvalId, decision) =>
        reject(state, String(approvalId), checkDecision(decision, 'reason', 'note')),
    }),
    interrupted: methodsWithHelp('keys', interruptedOf(state)),
    complete: (ticket, completion) =>
      withHelpOnMisuse('pauses', () => state.keepOpenFor(complete(state, ticket, completion))),
    suspended: { list: (filter) => withHelpOnMisuse('pauses', () => listSuspended(state, filter)) },
    audit: methodsWithHelp('audit', auditOf(state)),
    follow: (name, handler, followOptions) => follow(state, name, handler, followOptions),
    followers: followersOf(state),
    gate,
  };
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
  if ([approvalTtlMs, ...lives].some((life) => life >= keyTtlMs)) {
    throw new TypeError(
      'A key must be kept for longer than an approval lives. Raise `keyTtl`, or lower `approvalTtl` and `expiresIn`.',
    );
  }
  return {
    timeoutMs: millisecondsOf(timeout, '`timeout`'),
    maxResultLength,
    approvalTtlMs,
    keyTtlMs,
    conversationTtlMs: millisecondsOf(options.conversationTtl ?? '30d', '`conversationTtl`'),
    masker: withHelp('secrets', () => new Masker(options.mask)),
    tracing,
  };
}
