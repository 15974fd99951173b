import type { JsonObject } from '../../schema/json.ts';
import type { Transaction } from '../../store/store.ts';
import type { Claim } from '../claims/claim.ts';
import { logOf, pastCallsOf, readConversation } from '../history/conversation.ts';
import { append, type Entry, entryRow, headIn, headRow, type LogAddress, newId, storedArgs } from '../history/log.ts';
import { markOf } from '../history/marks.ts';
import { startOfLogging } from '../history/unlogged-writes.ts';
import { NO_CONVERSATION } from '../policy/rules.ts';
import type { CallCheck, Check, CheckedCall, Ended, RunCheck } from './check.ts';

type HistoryReceipt = { check: 'history'; log: LogAddress; step: string; keepsResult: boolean };

/** Gives `history` and `writes` to the rules that use them, and adds the call to its conversation if any rule may need it. */
export const history: Check = (checked) => {
  const { gate, call } = checked;
  const { uses } = gate.registry.policy;
  if (uses.size === 0) return undefined;
  const kept = uses.has('history') || call.tool.effect === 'write';
  const own = gate.registry.usesOf(call.name);
  const started = uses.has('writes') && startOfLogging(gate);
  return Promise.all([own.size > 0 ? read(checked, own) : undefined, kept ? keep(checked) : undefined, started]).then(
    ([reading, keeping]) => (reading || keeping) && { ...reading, ...keeping },
  );
};

async function read({ gate, call, claimId, hasRun }: CheckedCall, uses: ReadonlySet<string>): Promise<CallCheck> {
  const { caller, conversationId, options } = call;
  const { turnId, seen, beganWithWrites } = options;
  if (beganWithWrites && options.conversationId === undefined && uses.has('writes'))
    return { input: { whyNoHistory: NO_CONVERSATION } };
  const repeatOf = hasRun ? claimId : undefined;
  const conversation = await readConversation(gate, { caller, conversationId, repeatOf, turnId, seen }, uses);
  const input = pastCallsOf(conversation, uses);
  if (!conversation.known || conversationId === undefined || !uses.has('writes')) return { input };
  const { epoch, writeEntries } = conversation.transcript;
  const row = headRow(logOf(gate, caller, conversationId).address.id);
  return {
    input,
    rows: [row],
    isStale(rows) {
      const head = headIn(rows.get(row));
      return (head?.writeEntries ?? 0) !== writeEntries || (epoch !== '' && head?.epoch !== epoch);
    },
  };
}

/** A write is added as it starts, since it counts from then on. A read is added as it ends, which saves a transaction. */
async function keep({ gate, call, claimId, approval }: CheckedCall): Promise<CallCheck | undefined> {
  const { caller, conversationId, options, tool } = call;
  if (conversationId === undefined) return undefined;
  const { owner, address: log } = logOf(gate, caller, conversationId);
  const keepsResult = gate.registry.policy.uses.has('history');
  const { effect } = tool;
  const id = newId();
  const step: Entry = {
    id,
    tool: call.name,
    effect,
    ...(await storedArgs(gate, id, approval?.editedArgs ?? call.shownArgs)),
    claimId,
    turnId: options.turnId,
    mark: keepsResult && options.turnId !== undefined ? markOf(call.request, await gate.hashKey()) : undefined,
    approved: approval ? true : undefined,
  };
  const add = (transaction: Transaction, more: Partial<Entry>) =>
    append(transaction, log, { name: step.id, entry: { ...step, ...more }, effect, owner });
  const rows = [headRow(log.id), entryRow(log.id, step.id)];
  const receipt: HistoryReceipt = { check: 'history', log, step: step.id, keepsResult };
  if (effect === 'read') {
    return {
      rows,
      end(transaction, ended) {
        if (!ended.erased) add(transaction, { startedAt: ended.startedAt, ...endOf(ended, true) });
      },
      receiptIfSuspended() {
        const { args, sealedArgs, ...rest } = step;
        return { check: 'read', log, step: rest as JsonObject };
      },
    };
  }
  const run = historyOfRun(receipt);
  return {
    rows: [...new Set([...rows, ...run.rows])],
    start: (transaction) => add(transaction, { startedAt: transaction.now }),
    end: run.end,
    receipt,
  };
}

export function historyOfRun({ log, step, keepsResult }: HistoryReceipt) {
  const name = newId();
  return {
    rows: [headRow(log.id), entryRow(log.id, name)],
    end(transaction, ended) {
      append(transaction, log, { name, entry: { id: step, ...endOf(ended, keepsResult) }, effect: 'write' });
    },
  } satisfies RunCheck;
}

/** A receipt outlasts an erasure, so the arguments and the owner come from the claim. */
export function historyOfRead({ log, step }: { log: LogAddress; step: Entry }, claim: Claim): RunCheck {
  const { caller, tenant, conversationId, erased, run } = claim;
  if (erased || conversationId === undefined) return {};
  const owner = { caller, tenant: tenant ?? undefined, conversationId };
  return {
    rows: [headRow(log.id), entryRow(log.id, step.id)],
    end(transaction, ended) {
      const entry = { ...step, args: run?.args, startedAt: ended.startedAt, ...endOf(ended, true) };
      append(transaction, log, { name: step.id, entry, effect: 'read', owner });
    },
  };
}

function endOf({ applied, told }: Ended, keepsResult: boolean): Partial<Entry> {
  if (!told || !keepsResult) return { applied: applied ?? null };
  const { status, text, result } = told();
  const isResult = text === (typeof result === 'string' ? result : JSON.stringify(result));
  return { applied: applied ?? null, status, result, text: isResult ? undefined : text };
}
