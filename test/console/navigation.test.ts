import { expect, it } from 'vitest';
import {
  count,
  eventually,
  field,
  follow,
  inBrowser,
  open,
  press,
  reading,
  readingAfterPoll,
  signIn,
} from './browser.ts';
import { inbox } from './inbox.ts';
import { storedShop } from './shop.ts';
import { at, mount } from './site.ts';

const typedIn = (locator) => eventually(() => locator.inputValue());
const topOf = (locator) => locator.evaluate((element) => Math.round(element.getBoundingClientRect().top));

inBrowser('moving about', () => {
  it('keeps an edit and a reason through a link, a search, a lapsed sign-in and a reload, for their author only', async () => {
    const { page, card, call, address, repeat, ran } = await inbox();
    await call('refund_order', { orderId: 'A-2000', amount: 99 });
    const lower = page.getByRole('article').nth(1);
    await readingAfterPoll(lower).toContain('A-2000');
    await press(card, 'Edit…');
    await field(card, 'amount').fill('70');
    await press(lower, 'Reject…');
    await lower.getByLabel('Reason').fill('Half a sent');
    const expectKept = async () => {
      await typedIn(field(card, 'amount')).toBe('70');
      await typedIn(lower.getByLabel('Reason')).toBe('Half a sent');
    };

    await follow(card, 'agent-7');
    await reading(page.locator('h1')).toBe('Audit');
    await page.goBack();
    await expectKept();

    await page.getByRole('searchbox').fill('zebra');
    await reading(page.locator('main')).toContain('No waiting call matches');
    await page.getByRole('searchbox').fill('');
    await expectKept();

    await page.context().clearCookies();
    await readingAfterPoll(page.locator('main')).toContain('You are not signed in');
    // The page notices that someone else has signed in, and loads itself again.
    await signIn(page.context(), address, 'sam');
    await reading(page.locator('footer')).toBe('Approve Edit… Reject… Add a note… | Approve Edit… Reject… Add a note…');
    await signIn(page.context(), address, 'dana');
    await expectKept();

    await press(card, 'Approve with these changes');
    await reading(card).toContain('You approved it with changes');
    await repeat();
    expect(ran).toMatchObject([{ amount: 70, cardCode: 'x91z73' }]);
    await eventually(() => page.evaluate(() => Object.values(sessionStorage).join())).not.toContain('70');
  });

  it('comes back to the same place in a list of records, and in a list of cards', async () => {
    const { toolbox, call } = await storedShop();
    for (let i = 0; i < 60; i++) await call('refund_order', { orderId: `A-${1000 + i}`, amount: 99 });
    const page = await open(at(await mount(toolbox), 'audit'), { user: 'dana' });
    const leaveAndReturn = async (scope) => {
      const link = scope.getByRole('link', { name: 'refund_order' });
      await link.scrollIntoViewIfNeeded();
      const top = await topOf(link);
      await link.click();
      await reading(page.locator('h1')).toBe('refund_order');
      expect(await page.evaluate(() => scrollY)).toBe(0);
      await page.goBack();
      await eventually(() => topOf(link)).toBe(top);
    };

    await reading(page.locator('main')).toMatch(/The chain is sound.*Calls over time/);
    await press(page, 'Show older records');
    await page.locator('summary', { hasText: 'A-1005' }).click();
    await leaveAndReturn(page.locator('details[open]'));
    await count(page.locator('summary')).toBe(60);

    await follow(page, 'Approvals');
    await press(page, 'Show the other 10');
    await leaveAndReturn(page.getByRole('article').nth(54));
  });

  it("opens a shared link after the site's own login has redirected", async () => {
    const { page, address } = await inbox({ login: true });
    await follow(page, 'agent-7');
    await typedIn(field(page, 'Caller')).toBe('agent-7');
    const colleague = await open(page.url());
    expect(colleague.url()).not.toContain(address);
    await press(colleague, 'Sign in');
    await typedIn(field(colleague, 'Caller')).toBe('agent-7');
  });

  it('opens a shared link after a login that leads to the bare address, and a link of 0.1.0', async () => {
    const address = await mount((await storedShop()).toolbox);
    const page = await open(`${address}#/audit?caller=ann`);
    await reading(page.locator('main')).toContain('You are not signed in');
    await page.goto('about:blank');
    await signIn(page.context(), address, 'ada');
    await page.goto(address);
    await typedIn(field(page, 'Caller')).toBe('ann');
    await page.goto(address);
    await reading(page.locator('h1')).toBe('Approvals');
  });
});
