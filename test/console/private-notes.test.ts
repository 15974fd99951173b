import { createConsole } from 'toolcrib/console';
import { describe, expect, it } from 'vitest';
import { SAM } from './inbox.ts';
import { storedPayments } from './shop.ts';
import { request } from './site.ts';

const ANN = { id: 'ann', role: 'supervisor' };
const EXPORTS = ['csv', 'jsonl'].map((format) => ['export', { format }]);

/** Of Ann's three calls, one waits with a vote, one is rejected and one is approved. Each has a note. */
async function noted() {
  const { toolbox, pay } = await storedPayments();
  const ids = [];
  for (const amount of [600, 700, 800]) ids.push((await pay(amount, { invoice: 'R,"1",\r\n2' })).approvalId);
  const note = 'Suspect, "again",\r\nsays Kim';
  await toolbox.approvals.approve(ids[0], { by: SAM, note });
  await toolbox.approvals.reject(ids[1], { by: SAM, reason: 'Too much', note });
  for (const id of ['sam', 'kim']) await toolbox.approvals.approve(ids[2], { by: { ...SAM, id }, note });
  const as = (user, caller) => async (action, input) => {
    const { fetch } = createConsole({ toolbox, authenticate: () => ({ user, caller, may: ['approve'] }) });
    const response = await fetch(request('http://localhost/', action, input));
    expect(response.status).toBe(200);
    return response.text();
  };
  return { pay, ids, as };
}

describe('a private note', () => {
  it("reaches colleagues in every answer, and the call's caller in none", async () => {
    const { ids, as } = await noted();
    for (const [action, input] of [
      ['inbox', {}],
      ['inbox', { query: 'suspect' }],
      ['inbox', { limit: 0, watched: [ids[1]] }],
      ['inbox', { limit: 0, watched: [ids[2]] }],
      ['records', {}],
      ['records', { after: 0 }],
      ['approve', { id: ids[1] }],
      ['reject', { id: ids[0] }],
      ...EXPORTS,
    ]) {
      expect(await as(ANN)(action, input), action).not.toContain('Suspect');
      expect(await as({ id: 'dana' }, ANN)(action, input), action).toContain('Suspect');
    }
  });

  it("can't be found by the caller through search", async () => {
    const { as } = await noted();
    expect(JSON.parse(await as(ANN)('inbox', { query: 'suspect' })).total).toBe(0);
  });

  it("is all that the caller's export lacks", async () => {
    const { as } = await noted();
    for (const [action, input] of EXPORTS) {
      const whole = await as(SAM)(action, input);
      const note = input.format === 'csv' ? /"Suspect[^K]*Kim"/g : /,"note":"Suspect[^K]*Kim"/g;
      expect(await as(ANN)(action, input)).toBe(whole.replace(note, ''));
    }
  });

  it('stays in sight of a caller who wrote it, or whose call it is not', async () => {
    const { pay, ids, as } = await noted();
    expect(await as(ANN)('reject', { id: ids[0], note: 'My slip' })).toContain('My slip');
    const { approvalId } = await pay(900, {}, { caller: { id: 'joe' } });
    await as(SAM)('approve', { id: approvalId, note: 'Checked twice' });
    for (const [action, input] of [['records', {}], ...EXPORTS]) {
      expect(await as(ANN)(action, input)).toMatch(/My slip.*Checked twice|Checked twice.*My slip/s);
    }
  });
});
