import { defineTool, memoryStore } from 'toolcrib';
import { expect, it } from 'vitest';
import { DAY, travel } from '../support/stores.ts';
import {
  button,
  click,
  count,
  field,
  follow,
  inBrowser,
  inSight,
  open,
  press,
  reading,
  readingAfterPoll,
  tabTo,
} from './browser.ts';
import { inbox, REFUND, SAM } from './inbox.ts';
import { shop, storedShop } from './shop.ts';
import { hangPoll, mount } from './site.ts';

inBrowser('the approvals page', () => {
  it('shows a call as it arrives, with its caller, arguments and rule, and records who approves', async () => {
    const { toolbox, call, ran } = await storedShop();
    const page = await open(await mount(toolbox), { user: 'dana' });
    await reading(page.locator('main')).toContain('Nothing is waiting');
    await call('refund_order', REFUND, { key: 'k' });

    const card = page.getByRole('article');
    await reading(card).toContain('orderId A-1042');
    expect((await card.innerText()).replace(/\s+/g, ' ')).toMatchInlineSnapshot(
      `"refund_order Asked just now · expires in 7 days Pay money back for an order, and return the amount. Use this when the customer is owed a refund. orderId A-1042 An order id such as A-1042. amount 640 In euros. cause damaged Why the customer is owed it. cardCode secret, hidden The code on the back of the card. Asked by agent-7 role: support Why it waits Rule large-refunds: A supervisor approves each refund above 50 euros. Approve Edit… Reject… Add a note…"`,
    );
    await click(card, 'Approve');
    await reading(card.getByRole('status')).toBe(
      'You approved it. It runs when the agent comes back for it, unless it expires first (in 7 days).',
    );
    expect(ran).toEqual([]);
    expect((await call('refund_order', REFUND, { key: 'k' })).status).toBe('ok');
    await readingAfterPoll(card.getByRole('status')).toBe('You approved it. The agent has come back for it.');

    await follow(page, 'Past decisions');
    await reading(page.locator('summary')).toMatch(/^[\d :-]+ Approved refund_order agent-7 by dana$/);
  });

  it('runs an edit with all that was not touched just as it came', async () => {
    const note = 'two\r\nlines\u202e';
    const { card, ran, repeat } = await inbox({ args: { ...REFUND, note } });
    await press(card, 'Edit…');
    expect(await card.getByLabel('cardCode').isDisabled()).toBe(true);
    expect(await card.getByLabel(/^note/).inputValue()).toBe(String.raw`"two\r\nlines\u202e"`);

    for (const [amount, words] of [
      ['-1', 'amount: This must be more than 0.'],
      ['60, "orderId": "A-9999"', 'amount: Write a number in digits'],
      ['9007199254740993', 'too many digits'],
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
    await reading(focused).toBe('You rejected it. It will not run. Reason: Refunded last week.');
    expect((await repeat()).text).toContain('Their reason: Refunded last week.');
  });

  it('tells the slower of two people who decided what, with the edit or the reason', async () => {
    const { page, card, approval, toolbox, call, faults } = await inbox();
    const second = await call('refund_order', { orderId: 'A-2000', amount: 99 });
    const cards = page.getByRole('article');
    await readingAfterPoll(cards).toContain('A-2000');
    await press(card, 'Reject…');
    await card.getByLabel('Reason').fill('No.');
    // The page does not hear of Sam's decisions before Dana makes her own.
    await hangPoll(faults, 'inbox');
    await toolbox.approvals.approve((await approval()).approvalId, {
      by: SAM,
      args: { orderId: 'A-1042', amount: 75 },
    });
    await toolbox.approvals.reject(second.approvalId, { by: SAM, reason: 'Paid twice.' });

    await press(card, 'Reject this call');
    await reading(card.getByRole('status')).toMatch(
      /^Your decision came too late, and was not recorded. sam approved it with changes at .* UTC.*amount 75/,
    );
    await press(cards.nth(1), 'Approve');
    await reading(cards.nth(1).getByRole('status')).toMatch(/too late.*sam rejected it.*Reason: Paid twice.$/);
    expect(await approval()).toMatchObject({ status: 'approved', decision: { by: { id: 'sam' } } });
  });

  it('says so when an approved call expires', async () => {
    // The memory store goes by this process's clock, which the test can move.
    const { toolbox, call } = shop();
    await call('refund_order', REFUND);
    const page = await open(await mount(toolbox), { user: 'dana' });
    await press(page, 'Approve');
    await reading(page.getByRole('article')).toContain('It runs when the agent comes back');
    travel(8 * DAY);
    await readingAfterPoll(page.getByRole('article').getByRole('status')).toBe(
      'You approved it, but it expired before the agent came back. It will not run.',
    );
  });

  it.each([
    ['Approve', /^You approved it. /],
    ['Reject…', /^You had decided already, and that decision stands. You approved it. /],
  ])('tells the truth after an approval whose answer was lost (then %s)', async (next, words) => {
    const { card, faults, approval } = await inbox();
    await hangPoll(faults, 'inbox');
    faults.approve = 'lose';
    await press(card, 'Approve');
    await reading(card.getByRole('alert')).toContain('Your decision may have been recorded all the same');
    delete faults.approve;
    await press(card, next);
    if (next !== 'Approve') {
      await card.getByLabel('Reason').fill('No.');
      await press(card, 'Reject this call');
    }
    await reading(card.getByRole('status')).toMatch(words);
    expect((await approval()).status).toBe('approved');
  });

  it('sends a rejection while an approval hangs', async () => {
    const { card, faults, approval } = await inbox();
    faults.approve = 'hang';
    await press(card, 'Approve');
    await reading(card).toContain('Sending your approval…');
    await press(card, 'Reject…');
    await card.getByLabel('Reason').fill('Wrong order.');
    await press(card, 'Reject this call');
    await reading(card.getByRole('status')).toContain('You rejected it.');
    expect((await approval()).status).toBe('rejected');
  });

  it('reports a server that hangs, in sight however far the page is scrolled, and recovers', async () => {
    const { page, card, faults } = await inbox({ clock: true, viewport: { width: 900, height: 400 } });
    await hangPoll(faults, 'all');
    await press(card, 'Approve');
    const banner = page.locator('.banners').getByRole('alert');
    await reading(card).toContain('Sending your approval…');
    await page.clock.fastForward(7000);
    await reading(banner).toBe('The server does not answer. This page may be out of date.');
    for (const y of [0, 10_000]) {
      await page.evaluate((y) => scrollTo(0, y), y);
      await inSight(banner);
    }
    delete faults.all;
    await page.clock.fastForward(30_000);
    await reading(card.getByRole('alert')).toMatch(/^The server does not answer. Your decision may have been recorded/);
    await count(banner).toBe(0);
  });

  it('offers Approve only to someone whom the rules accept, and a reader no buttons', async () => {
    const { card, address, call } = await inbox({ user: 'tess' });
    await reading(card.locator('footer')).toBe('The rules do not accept you as an approver of this call.');
    const reader = await open(address, { user: 'ada' });
    await reading(reader.locator('footer')).toBe('You may read approvals, but not decide on them.');

    await call('refund_order', REFUND, { caller: SAM });
    const sam = await open(address, { user: 'sam' });
    await reading(sam.locator('footer')).toBe(
      'Approve Edit… Reject… Add a note… | Reject… This is your own call, so someone else must approve it.',
    );
  });

  it('approves only the arguments on the card, when an edit still waits for a second person', async () => {
    const rules = [{ tools: 'refund_order', action: 'ask', approvals: 2 }];
    const inject = [{ tools: 'refund_order', args: { note: ({ caller }) => `for ${caller.id}` } }];
    const { toolbox, call, ran } = await storedShop({ rules, inject });
    const repeat = () => call('refund_order', REFUND, { key: 'k' });
    await repeat();
    const faults = {};
    const address = await mount(toolbox, { faults });
    const [dana, sam] = [await open(address, { user: 'dana' }), await open(await mount(toolbox), { user: 'sam' })];
    await reading(dana.getByRole('article')).toContain('amount 640');
    await hangPoll(faults, 'inbox');
    await press(sam, 'Edit…');
    await field(sam, 'amount').fill('900');
    await press(sam, 'Approve with these changes');
    await reading(sam.locator('footer')).toBe('Reject… You have approved this call. It waits for someone else.');

    await click(dana, 'Approve');
    await reading(dana.getByRole('article').getByRole('alert')).toContain('Someone has changed the arguments');
    expect((await repeat()).status).toBe('pending');
    delete faults.inbox;
    await dana.reload();
    await reading(dana.getByRole('article')).toMatch(/amount 900.*An approver has changed the arguments/);
    await click(dana, 'Approve');
    await reading(dana.getByRole('article')).toContain('You approved it');
    await repeat();
    expect(ran).toEqual([{ ...REFUND, amount: 900, note: 'for agent-7' }]);
    await follow(dana, 'Past decisions');
    await reading(dana.locator('.gist').last()).toBe('by sam · with changes · needs more approvals');
  });

  it('does not offer to approve a call whose tool has changed', async () => {
    const store = memoryStore();
    await shop({ store }).call('refund_order', REFUND);
    const changed = defineTool({
      name: 'refund_order',
      description: 'Pay.',
      effect: 'write',
      inputSchema: {},
      run() {},
    });
    const page = await open(await mount(shop({ store, tools: [changed], limits: [], rules: [] }).toolbox), {
      user: 'dana',
    });
    await reading(page.locator('footer')).toMatch(/^Reject… The tool has changed or gone/);
  });

  it('shows the other calls when the row of one is damaged', async () => {
    const { toolbox, call, sql } = await storedShop();
    for (const orderId of ['A-1111', 'A-2222']) {
      await call('refund_order', { orderId, amount: 99 }, { key: `refund ${orderId}` });
      await call('book_courier', { stops: [{ town: orderId }] });
    }
    await sql("UPDATE toolcrib_state SET value = '{oops' WHERE value LIKE '%A-1111%' AND id LIKE 'claim%'");
    const page = await open(await mount(toolbox), { user: 'dana' });
    await reading(page.getByRole('article').locator('.keys .text')).toBe('A-2222');
    await follow(page, 'Interrupted');
    await reading(page.getByRole('article')).toMatch(/^book_courier [^|]*A-2222[^|]*$/);
  });

  it('refuses a reason that the record would cut short', async () => {
    const { card, approval } = await inbox();
    await press(card, 'Reject…');
    await card.getByLabel('Reason').fill('No. '.repeat(3000));
    await press(card, 'Reject this call');
    await reading(card.locator('.error')).toMatch(/^This has 11,999 characters. Shorten it to/);
    await card.getByLabel('Reason').fill('No.');
    await press(card, 'Reject this call');
    await reading(card).toContain('You rejected it.');
    expect((await approval()).decision.reason).toBe('No.');
  });

  it('reaches every waiting call, and finds what a card shows and nothing else', async () => {
    const { toolbox, call } = await storedShop();
    for (let i = 0; i < 55; i++) await call('refund_order', { orderId: `A-${1000 + i}`, amount: 99 });
    const { approvalId } = await call(
      'refund_order',
      { orderId: 'A-7777', amount: 99, note: 'the "blue"\nvase' },
      { caller: { id: 'u-81', name: 'Zoë Søndergård' } },
    );
    const page = await open(await mount(toolbox), { user: 'dana' });
    const cards = page.getByRole('article');
    await count(cards).toBe(50);
    await press(page, 'Show the other 6');
    await count(cards).toBe(56);

    for (const [query, found] of [
      ['sondergard ZOE', 1],
      [approvalId.slice(0, 12), 0],
      ['vase "blue"', 1],
      ['nvase', 0],
      ['supervisor money a-105', 5],
    ]) {
      await field(page, 'Search these calls').fill(query);
      await count(cards).toBe(found);
    }
    expect(await button(page, 'Clear the decided').count()).toBe(0);
  });
});
