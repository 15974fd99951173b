import { expect, it } from 'vitest';
import { latch } from '../support/stores.ts';
import { button, inBrowser, open, press, reading, readingAfterPoll, settled, stopTime } from './browser.ts';
import { inbox } from './inbox.ts';
import { storedShop } from './shop.ts';
import { at, mount } from './site.ts';

const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);

// While the page's time is stopped, no frame comes. So the keys are faster than a frame, on any machine.
inBrowser('the focus', () => {
  it('is not taken back by a form that was opened a moment ago', async () => {
    const address = await mount((await storedShop()).toolbox);
    const page = await open(at(address, 'tool?name=process'), { user: 'dana', clock: true });
    await settled(page);
    await stopTime(page);
    await press(page, 'Disable…');
    await button(page, 'Make the call').focus();
    await page.clock.runFor(100);
    await page.keyboard.press('Enter');
    await reading(page.locator('.result')).toContain('Succeeded');
    await reading(page.getByRole('region', { name: 'On or off' })).toContain('This tool is enabled.');
  });

  it('is in its place for the very next key, as a form opens, closes and is sent', async () => {
    const { page, card } = await inbox({ clock: true });
    await stopTime(page);
    await press(card, 'Reject…');
    await page.keyboard.type('No.');
    expect(await card.getByLabel('Reason').inputValue()).toBe('No.');
    await page.keyboard.press('Escape');
    expect(await hasFocus(card.locator('footer'))).toBe(true);
    await press(card, 'Approve');
    await reading(card).toContain('You approved it.');
    expect(await hasFocus(card.locator('.notice'))).toBe(true);
  });

  it.each([
    ['Edit…', 'form', 'Approve with these changes'],
    ['Approve', 'approve', 'You approved it.'],
  ])('stays where the person has gone on typing, when the answer to %s comes late', async (name, action, words) => {
    const { page, card, call, faults } = await inbox();
    await call('refund_order', { orderId: 'A-2000', amount: 99 });
    const lower = page.getByRole('article').nth(1);
    await readingAfterPoll(lower).toContain('A-2000');
    const answer = latch();
    faults[action] = () => answer;
    await press(card, name);
    await press(lower, 'Reject…');
    await lower.getByLabel('Reason').pressSequentially('Paid ');
    answer.resolve();
    await reading(card).toContain(words);
    await page.keyboard.type('twice.', { delay: 20 });
    expect(await lower.getByLabel('Reason').inputValue()).toBe('Paid twice.');
  });
});
