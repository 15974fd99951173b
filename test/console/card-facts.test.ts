import { expect, it } from 'vitest';
import { button, count, field, follow, inBrowser, open, press, reading, readingAfterPoll } from './browser.ts';
import { SAM } from './inbox.ts';
import { ACCOUNT } from './payments.ts';
import { storedPayments } from './shop.ts';
import { at, mount } from './site.ts';

const STRANGER = 'billing@elsewhere.example';

/** 800 of the budget is used, and a payment waits for two supervisors. */
async function waiting({ amount = 900, more = { notify: STRANGER }, faults, ...options } = {}) {
  const made = await storedPayments(options);
  await made.pay(450);
  await made.pay(350);
  const repeat = () => made.pay(amount, more, { key: 'large' });
  const { approvalId } = await repeat();
  const page = await open(await mount(made.toolbox, { faults }), { user: 'dana' });
  const card = page.getByRole('article').first();
  const fact = (label) => card.locator(`dt:text-is("${label}") + dd`);
  return { ...made, repeat, approvalId, page, card, fact };
}

const noteField = (card) => card.getByLabel('Private note');

inBrowser("an approval's card", () => {
  it('leads with the summary, and shows the arguments, their origins and the budget', async () => {
    const { card, fact, pay } = await waiting();
    await reading(card.getByRole('heading')).toBe('Transfer 900 euros for invoice R-2291');
    await reading(card.locator('.description a')).toBe('pay_supplier');
    await reading(card.locator('.keys :is(.text, code)')).toBe(`R-2291 | 900 | ${ACCOUNT} | ${STRANGER}`);
    await reading(fact('Targets')).toBe(
      `Not traced notify "${STRANGER}": seen nowhere. Traced account "${ACCOUNT}": from the user's message.`,
    );
    await reading(fact('Budget')).toMatch(/^daily-payments: 800 of 2,000 used. This call takes 900 more. At most/);
    await pay(400);
    await readingAfterPoll(fact('Budget')).toMatch(/1,200 of 2,000 used.*this approval alone does not let it run/);
  });

  it('says when approving exceeds a budget, and when a budget is unknown', async () => {
    const sum = ({ context }) => context.cost;
    const { toolbox, pay } = await storedPayments({ limits: [{ name: 'fees', tools: '*', sum, max: 9, every: '1d' }] });
    await pay(2500, {}, { context: { cost: 1 } });
    const page = await open(await mount(toolbox), { user: 'dana' });
    await reading(page.getByRole('article')).toMatch(/fees: Its use can't be worked out here/);
    await reading(page.getByRole('article')).toContain('This call would exceed the limit "daily-payments".');
    await reading(page.getByRole('article')).toMatch(/0 of 2,000 used.*approving lets it run all the same/);
  });

  it('shows each vote with its private note, which the model never gets', async () => {
    const { toolbox, card, fact, approvalId, repeat, page } = await waiting({ more: {} });
    await reading(fact('Approvals so far')).toBe('None. Rule large-payments still needs 2 approvals.');
    await press(card, 'Add a note…');
    await noteField(card).fill('Phoned the supplier');
    await toolbox.approvals.approve(approvalId, { by: SAM, note: 'Matches the order' });
    await page.reload();
    await reading(fact('Approvals so far')).toBe(
      'sam approved just now. Private note: Matches the order Rule large-payments still needs 1 approval.',
    );
    await press(card, 'Approve with this note');
    await readingAfterPoll(fact('Approvals so far')).toMatch(/sam approved.*dana approved.*Phoned the supplier$/);
    const outcome = await repeat();
    expect(outcome.status).toBe('ok');
    expect(JSON.stringify(outcome)).not.toMatch(/Phoned|Matches/);
  });

  it('sends a note with a rejection, but none that was cancelled', async () => {
    const { toolbox, card, approvalId, repeat } = await waiting();
    await press(card, 'Add a note…');
    await noteField(card).fill('Second thoughts');
    await press(card, 'Cancel');
    await press(card, 'Approve');
    await reading(card.locator('footer')).toContain('You have approved this call.');
    expect((await toolbox.approvals.get(approvalId)).votes[0].note).toBeUndefined();
    await press(card, 'Reject…');
    await card.getByLabel('Reason').fill('Wrong address');
    await noteField(card).fill('Looks like fraud');
    await press(card, 'Reject this call');
    await reading(card.getByRole('status')).toMatch(/Reason: Wrong address Private note: Looks like fraud$/);
    expect((await repeat()).text).not.toContain('fraud');
  });

  it('follows an edit in its summary, origins, budget and votes', async () => {
    const { toolbox, card, fact, approvalId } = await waiting();
    await toolbox.approvals.approve(approvalId, { by: SAM });
    await readingAfterPoll(fact('Approvals so far')).toContain('sam approved');
    await press(card, 'Edit…');
    await field(card, 'amount').fill('700');
    await card.getByLabel('notify').fill('ap@acme.example');
    await noteField(card).fill('Less the discount');
    await press(card, 'Approve with these changes');
    await readingAfterPoll(card.getByRole('heading')).toBe('Transfer 700 euros for invoice R-2291');
    await reading(fact('Targets')).toContain(`Traced notify "ap@acme.example": from an approver's edit.`);
    await reading(card).not.toContain(STRANGER);
    await reading(fact('Budget')).toContain('This call takes 700 more');
    await reading(card).toContain('These are the ones that would run. What was changed: amount, notify.');
    await reading(fact('Approvals so far')).toMatch(/^dana approved just now. Private note: Less the discount Rule/);

    await toolbox.approvals.approve(approvalId, { by: SAM });
    await readingAfterPoll(card).toContain('The heading describes the changed ones');
    await reading(fact('Targets')).toContain(STRANGER);
  });

  it.each([
    ['Keep my version', { invoice: 'R-2291', amount: 700 }],
    ['Start from theirs', { invoice: 'R-9', amount: 900 }],
  ])("does not undo a colleague's edit with an older draft unasked: %s", async (choice, args) => {
    const { toolbox, card, approvalId, page } = await waiting({ more: {} });
    await press(card, 'Edit…');
    await field(card, 'amount').fill('700');
    await toolbox.approvals.approve(approvalId, { by: SAM, args: { invoice: 'R-9', amount: 900, account: ACCOUNT } });
    await page.reload();
    await reading(card.locator('form')).toContain('Someone has changed the arguments since you began');
    await field(card, 'amount').fill('700.0');
    await press(card, 'Approve with these changes');
    await reading(card).toContain('Nothing was sent.');
    expect((await toolbox.approvals.get(approvalId)).votes).toMatchObject([{ by: { id: 'sam' } }]);

    await press(card, choice);
    await press(card, 'Approve with these changes');
    await count(card.locator('form')).toBe(0);
    expect((await toolbox.approvals.get(approvalId)).editedArgs).toMatchObject(args);
  });

  it('closes the form of an edit that counted, though its answer was lost', async () => {
    const { card, fact } = await waiting({ faults: { approve: 'lose' } });
    await press(card, 'Edit…');
    await field(card, 'amount').fill('700');
    await press(card, 'Approve with these changes');
    await readingAfterPoll(fact('Approvals so far')).toContain('dana approved');
    await reading(card.locator('footer')).toBe('Reject… You have approved this call. It waits for someone else.');
  });

  it('is found by all that it shows', async () => {
    const { toolbox, page, pay, approvalId } = await waiting();
    await toolbox.approvals.approve(approvalId, { by: SAM, note: 'Geprüft' });
    await pay(600, { invoice: 'R-7' }, { caller: { id: 'joe' } });
    const headings = page.getByRole('article').getByRole('heading');
    for (const [query, found] of [
      ['transfer 600', /^Transfer 600[^|]*$/],
      ['nowhere', /^Transfer 900[^|]*$/],
      ['daily-payments 2,000', /900.*\|.*600/],
      ['sam gepruft', /^Transfer 900[^|]*$/],
      ['hidden', /^$/],
      ['800', /^Transfer 900[^|]*$/],
    ]) {
      await page.getByRole('searchbox').fill(query);
      await reading(headings).toMatch(found);
    }
  });

  it('says that its tool is disabled', async () => {
    const { toolbox, card, approvalId } = await waiting();
    await toolbox.disable('pay_supplier', { by: { id: 'bob', tenant: 'globex' } });
    await toolbox.disable('export_ledger', { by: SAM });
    await card.page().reload();
    await reading(card).toMatch(/^(?!.*disabled)Transfer/);
    await toolbox.disable('pay_supplier', { by: SAM });
    await readingAfterPoll(card).toContain('This tool is disabled. An approved call runs only once');
    for (const id of ['sam', 'kim']) await toolbox.approvals.approve(approvalId, { by: { ...SAM, id } });
    await readingAfterPoll(card).toMatch(/This tool is disabled.*kim approved it/);
    await toolbox.enable('pay_supplier', { by: SAM });
    await readingAfterPoll(card).not.toContain('disabled');
  });

  it('drops what was erased, and the record marks it', async () => {
    const { toolbox, card, page } = await waiting();
    await reading(card).toContain(STRANGER);
    await toolbox.audit.erase({ containing: STRANGER }, { by: { id: 'dpo' }, reason: 'Request 12' });
    await readingAfterPoll(card).toMatch(/The data of this call was erased.*withdrawn/);
    await reading(card).not.toMatch(/elsewhere|R-2291|900/);
    await count(button(card, 'Approve')).toBe(0);

    await follow(page, 'Audit');
    await reading(page.locator('.chain')).toMatch(/The chain is sound.*It has had 1 erasure/);
    const erased = page.locator('details').filter({ has: page.locator('summary .token') });
    await reading(erased.locator('summary')).toMatch(/^[^|]*Asked for approval pay_supplier ann Erased$/);
    await erased.locator('summary').click();
    await reading(erased).toMatch(/These fields were blanked: args/);
    await follow(erased, 'See the erasure');
    await reading(page.locator('details[open]')).toMatch(/Data erased dpo 1 record blanked · Request 12.*Done by dpo/);
  });
});

inBrowser('a pruned record', () => {
  it('is told in words, and an older checkpoint is not called a broken chain', async () => {
    const { toolbox, pay } = await storedPayments();
    await pay(1);
    const { checkpoint } = await toolbox.audit.verify();
    await pay(2);
    await toolbox.audit.prune({ before: Date.now() + 60_000 }, { by: { id: 'dpo' } });
    const page = await open(at(await mount(toolbox), 'audit'), { user: 'ada' });
    await reading(page.locator('summary')).toMatch(/Old records dropped dpo All up to record 4 dropped$/);
    await reading(page.locator('.chain')).toMatch(/The chain is sound.*Pruned.*4 older records/);
    const buffer = Buffer.from(JSON.stringify({ version: 1, ...checkpoint }));
    await page
      .getByLabel('Compare with a checkpoint')
      .setInputFiles({ name: 'c.json', mimeType: 'application/json', buffer });
    await reading(page.locator('.chain')).toMatch(/^This checkpoint is too old to compare/);
  });
});
