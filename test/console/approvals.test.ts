import { expect, it } from 'vitest';
import { follow, inChromium, open, press, reading, tabTo } from './browser.ts';
import { shop } from './shop.ts';
import { mount } from './site.ts';

const REFUND = { orderId: 'A-1042', amount: 640, cause: 'damaged', cardCode: 'x91z73' };

/** An inbox in which one refund waits. `repeat` is its owner coming back. */
async function inbox(user = 'dana', args = REFUND) {
  const { toolbox, call, ran } = shop();
  const repeat = () => call('refund_order', args, { key: 'refund-1' });
  const { approvalId } = await repeat();
  const address = await mount(toolbox);
  const page = await open(address, { user });
  const approval = () => toolbox.approvals.get(approvalId);
  return { toolbox, call, ran, repeat, approval, address, page, card: page.getByRole('article').first() };
}

inChromium('the approvals page', () => {
  it('shows a call as it arrives, with its caller, arguments and rule, and records who approves', async () => {
    const { toolbox, call, ran } = shop();
    const page = await open(await mount(toolbox), { user: 'dana' });
    await reading(page.locator('main')).toContain('Nothing is waiting');
    await call('refund_order', REFUND, { key: 'k' });

    const card = page.getByRole('article');
    await reading(card).toContain('orderId A-1042');
    expect((await card.innerText()).replace(/\s+/g, ' ')).toMatchInlineSnapshot(
      `"refund_order Asked just now · expires in 7 days Pay money back for an order, and return the amount. Use this when the customer is owed a refund. orderId A-1042 An order id such as A-1042. amount 640 In euros. cause damaged Why the customer is owed it. cardCode secret, hidden The code on the back of the card. Asked by agent-7 role: support Why it waits Rule large-refunds: A supervisor approves each refund above 50 euros. Approve Edit… Reject…"`,
    );
    await press(card, 'Approve');
    await reading(card.getByRole('status')).toBe('You approved it. It runs when the agent comes back for it.');
    expect(ran).toEqual([]);
    expect((await call('refund_order', REFUND, { key: 'k' })).status).toBe('ok');

    await follow(page, 'Past decisions');
    await reading(page.locator('summary')).toMatch(/^[\d :-]+ Approved refund_order agent-7 by dana$/);
  });

  it('runs an edit with all that was not touched just as it came', async () => {
    const note = 'two\r\nlines\u202e';
    const { card, ran, repeat } = await inbox('dana', { ...REFUND, note });
    await press(card, 'Edit…');
    expect(await card.getByLabel('cardCode').isDisabled()).toBe(true);
    expect(await card.getByLabel('note').inputValue()).toBe(String.raw`"two\r\nlines\u202e"`);

    for (const [amount, words] of [
      ['-1', 'amount'],
      ['60, "orderId": "A-9999"', "The value of amount can't be read"],
      ['9007199254740993', "can't be carried exactly"],
    ]) {
      await card.getByLabel('amount').fill(amount);
      await press(card, 'Approve with these changes');
      await reading(card.getByRole('alert')).toContain(words);
    }
    await card.getByLabel('amount').fill('60.5');
    await press(card, 'Edit as JSON');
    await press(card, 'Edit as a form');
    await card.getByLabel('cause').selectOption({ label: 'late' });
    await press(card, 'Approve with these changes');
    await reading(card.getByRole('status')).toMatch(/^You approved it with changes.*amount 60.5/);
    await repeat();
    expect(ran).toEqual([{ ...REFUND, note, amount: 60.5, cause: 'late' }]);
  });

  it('rejects by keyboard alone, with a reason that the model reads', async () => {
    const { page, card, repeat } = await inbox();
    await card.waitFor();
    const focused = page.locator(':focus');
    await tabTo(page, 'Edit…');
    await page.keyboard.press('Enter');
    await card.locator('textarea:focus').waitFor();
    await page.keyboard.press('Escape');
    await card.locator('footer:focus').waitFor();
    await tabTo(page, 'Reject…');
    await page.keyboard.press('Enter');
    await card.locator('input:focus').waitFor();
    await page.keyboard.type('Refunded last week.');
    await page.keyboard.press('Enter');
    await reading(focused).toBe('You rejected it. It will not run.');
    expect((await repeat()).text).toContain('Their reason: Refunded last week.');
  });

  it('tells the slower of two people that the other has decided', async () => {
    const { page, card, address, approval, toolbox } = await inbox();
    const other = await open(address, { user: 'sam' });
    await press(other, 'Reject…');
    await other.getByLabel('Reason').fill('No.');
    // Sam's page does not hear of Dana's decision before he makes his own.
    await other.route(/action=(inbox|approval)$/, () => {});
    await press(page, 'Approve');
    await reading(card).toContain('You approved it.');
    await other.route(/action=approval$/, (route) => route.continue());
    await press(other, 'Reject this call');

    await reading(other.getByRole('article')).toMatch(
      /came too late, and was not recorded. dana approved it at .* UTC/,
    );
    expect(await approval()).toMatchObject({ status: 'approved', decision: { by: { id: 'dana' } } });
    expect(await toolbox.audit.list({ kind: 'decision' })).toHaveLength(1);
  });

  it('does not move a card when someone else decides the one above it', async () => {
    const { page, card, call, toolbox, approval } = await inbox();
    await call('refund_order', { orderId: 'A-2000', amount: 99 });
    const lower = page.getByRole('article').nth(1).getByRole('button', { name: 'Approve' });
    const before = await lower.boundingBox();
    await toolbox.approvals.reject((await approval()).approvalId, { by: { id: 'sam', role: 'supervisor' } });
    await reading(card).toContain('sam rejected it');
    expect(await lower.boundingBox()).toEqual(before);
    await press(page, 'Clear the decided');
    await reading(page.getByRole('article')).not.toContain('sam rejected it');
  });

  it('says why a rule does not accept an approver, and offers a reader no buttons', async () => {
    const { card, address, approval } = await inbox('tess');
    await press(card, 'Approve');
    await reading(card.getByRole('alert')).toBe('Rule "large-refunds" does not accept tess as an approver.');
    expect((await approval()).status).toBe('pending');
    const reader = await open(address, { user: 'ada' });
    await reading(reader.locator('footer')).toBe('You may read approvals, but not decide on them.');
  });

  it('searches a long inbox', async () => {
    const { toolbox, call } = shop();
    for (let i = 0; i < 60; i++) await call('refund_order', { orderId: `A-${1000 + i}`, amount: 99 });
    const page = await open(await mount(toolbox), { user: 'dana' });
    await reading(page.locator('main')).toContain('10 more will follow');
    await page.getByRole('searchbox').fill('a-1059');
    await reading(page.getByRole('article').locator('.text')).toBe('A-1059');
  });

  it('settles an interrupted write', async () => {
    const { toolbox, call } = shop();
    expect((await call('book_courier', { stops: [{ town: 'Ghent' }] })).status).toBe('interrupted');
    const [{ handlerKey }] = await toolbox.interrupted.list();
    const page = await open(await mount(toolbox), { user: 'dana' });
    await follow(page, 'Interrupted');
    const card = page.getByRole('article');
    await reading(card).toMatch(new RegExp(`town Ghent.*Key ${handlerKey}`));
    await follow(card, 'See the records from then on');
    await page.locator('summary', { hasText: 'Interrupted' }).click();
    await reading(page.locator('details[open]')).toContain('socket hang up');
    await page.goBack();
    await press(card, 'It had no effect…');
    await card.getByLabel('How do you know?').fill('The courier has no booking.');
    await press(card, 'Record that it had no effect');
    await reading(card.getByRole('status')).toContain('You recorded that it had no effect.');
    expect(await toolbox.audit.list({ kind: 'decision' })).toMatchObject([
      { outcome: 'not_applied', approver: 'dana', reason: 'The courier has no booking.' },
    ]);
    await page.reload();
    await reading(page.locator('main')).toContain('No write is in doubt');
  });
});
