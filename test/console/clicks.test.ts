import { expect, it } from 'vitest';
import { button, click, field, inBrowser, press, reading, readingAfterPoll, stopTime } from './browser.ts';
import { inbox, SAM } from './inbox.ts';

const TALL = { viewport: { width: 1000, height: 1500 } };
const IGNORED = 'That button had just moved, so your click did nothing. Check it, and click again.';

/** A click that waits for nothing, as a hand's does. */
async function clickNow(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  await locator.page().mouse.click(x + width / 2, y + height / 2);
}

async function twoCalls(options) {
  const made = await inbox(options);
  const { approvalId } = await made.call('refund_order', { orderId: 'A-2000', amount: 99 });
  const lower = made.page.getByRole('article').nth(1);
  await readingAfterPoll(lower).toContain('A-2000');
  return { ...made, lower, lowerStatus: async () => (await made.toolbox.approvals.get(approvalId)).status };
}

inBrowser('a click', () => {
  it('finds the next card in its place when a colleague decides the call that is being edited', async () => {
    const { page, card, lower, toolbox, approval } = await twoCalls(TALL);
    await press(card, 'Edit…');
    await field(card, 'amount').fill('70');
    const before = await button(lower, 'Approve').boundingBox();
    await toolbox.approvals.approve((await approval()).approvalId, { by: SAM });
    await readingAfterPoll(card).toContain('sam approved it');

    // The notice may take a line more than the buttons did, but nothing moves up towards the pointer.
    expect((await button(lower, 'Approve').boundingBox()).y).toBeGreaterThanOrEqual(before.y);
    expect(await field(card, 'amount').inputValue()).toBe('70');
    expect(await field(card, 'amount').isDisabled()).toBe(true);
    expect(await card.getByRole('button', { name: /Approve/ }).count()).toBe(0);
    await click(page, 'Clear the decided');
    await reading(page.getByRole('article')).not.toContain('sam approved it');
  });

  it('finds every card in its place when the inbox grows or the server fails', async () => {
    const { page, card, call, faults } = await inbox({ viewport: { width: 400, height: 900 } });
    const before = await button(card, 'Approve').boundingBox();
    for (let i = 0; i < 10; i++) await call('refund_order', { orderId: `A-${2000 + i}`, amount: 99 });
    await readingAfterPoll(page.getByRole('article')).toContain('A-2009');
    faults.all = 'lose';
    await readingAfterPoll(page.getByRole('alert')).toContain('status 502. This page may be out of date.');
    expect(await button(card, 'Approve').boundingBox()).toEqual(before);
  });

  it.each([
    ['a form above it has closed', TALL],
    ['the page has become shorter under the scroll bar', { viewport: { width: 1000, height: 700 } }],
  ])('does nothing just after %s, and counts a moment later', async (_, options) => {
    const { page, card, lower, lowerStatus } = await twoCalls({ ...options, clock: true });
    const short = options !== TALL;
    // In the short window, the upper card's button keeps its place in the document and moves on the screen.
    const [edited, clicked] = short ? [lower, card] : [card, lower];
    await press(edited, 'Edit…');
    await field(edited, 'amount').waitFor();
    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    await stopTime(page);
    await press(edited, 'Cancel');
    await button(edited, 'Edit…').waitFor();

    await clickNow(button(clicked, 'Approve'));
    await reading(page.getByRole('alert')).toBe(IGNORED);
    expect(await lowerStatus()).toBe('pending');
    await page.clock.resume();
    await click(clicked, 'Approve');
    await reading(clicked).toContain('You approved it.');
  });

  it('does nothing on a call that has only just appeared', async () => {
    const { page, call, toolbox } = await inbox({ ...TALL, clock: true });
    await stopTime(page);
    await call('refund_order', { orderId: 'A-2000', amount: 99 });
    const lower = page.getByRole('article').nth(1);
    await readingAfterPoll(lower).toContain('A-2000');
    await clickNow(button(lower, 'Approve'));
    await reading(page.getByRole('alert')).toBe(IGNORED);
    expect(await toolbox.approvals.list()).toHaveLength(2);
  });

  it('is not made by an Enter that is held down', async () => {
    const { page, card, approval } = await inbox();
    await button(card, 'Edit…').focus();
    await page.keyboard.down('Enter');
    await field(card, 'orderId').and(page.locator(':focus')).waitFor();
    for (let i = 0; i < 12; i++) await page.keyboard.down('Enter');
    await page.keyboard.up('Enter');
    expect(await field(card, 'orderId').and(page.locator(':focus')).inputValue()).toBe('A-1042');
    expect((await approval()).status).toBe('pending');
  });
});
