import { open } from './browser.ts';
import { storedShop } from './shop.ts';
import { mount } from './site.ts';

export const REFUND = { orderId: 'A-1042', amount: 640, cause: 'damaged', cardCode: 'x91z73' };
export const SAM = { id: 'sam', role: 'supervisor' };

/** An open inbox in which one refund waits. `repeat` is its owner coming back. */
export async function inbox({ user = 'dana', args = REFUND, login, ...options } = {}) {
  const shop = await storedShop();
  const repeat = () => shop.call('refund_order', args, { key: 'refund-1' });
  const { approvalId } = await repeat();
  const faults = {};
  const address = await mount(shop.toolbox, { faults, login });
  const page = await open(address, { user, ...options });
  const card = page.getByRole('article').first();
  await card.waitFor();
  return { ...shop, repeat, approval: () => shop.toolbox.approvals.get(approvalId), faults, address, page, card };
}
