import { defineTool } from 'toolcrib';
import { expect, it } from 'vitest';
import { button, click, field, follow, inBrowser, inSight, open, press, reading, settled } from './browser.ts';
import { storedShop } from './shop.ts';
import { at, mount } from './site.ts';

async function visit(name, { user = 'dana', shop, ...options } = {}) {
  const made = await storedShop(shop);
  const faults = {};
  const address = await mount(made.toolbox, { faults });
  const page = await open(at(address, `tool?name=${name}`), { user, ...options });
  return { ...made, faults, address, page, result: page.locator('.result'), stages: page.locator('.stages') };
}

async function smallRefund() {
  const made = await visit('refund_order');
  await field(made.page, 'orderId').fill('A-1042');
  await field(made.page, 'amount').fill('5');
  return made;
}

inBrowser('Try a call', () => {
  it("shows each stage's verdict with the model's text", async () => {
    const { page, result, stages } = await visit('get_order');
    const attempt = async (orderId) => {
      await field(page, 'orderId').fill(orderId);
      await press(page, 'Make the call');
    };
    await attempt('1042');
    await reading(stages).toContain('Look up The tool exists Validate Wrong: orderId Rules Not reached');
    await reading(page.locator('.error')).toContain('This is not written as the tool expects.');
    await attempt('A-0000');
    await reading(result.locator('pre')).toBe('No order A-0000. Check the id.');
    await attempt('A-1042');
    await reading(result.locator('pre')).toBe('{"orderId":"A-1042","status":"shipped"}');
    await reading(stages).toMatch(/a read may run Approval Does not apply Limits Does not apply Run Ran/);
  });

  it('takes a write through its approval, and runs it once on a double click', async () => {
    const { page, ran, toolbox, stages } = await smallRefund();
    await field(page, 'amount').fill('90');
    await press(page, 'Make the call');
    await reading(stages).toContain('large-refunds asks for approval Approval Waiting for a person');
    await follow(page.locator('main'), 'Approvals');
    await reading(page.getByRole('article')).toContain('This is your own call');
    await toolbox.approvals.approve((await toolbox.approvals.list())[0].approvalId, {
      by: { id: 'sam', role: 'supervisor' },
    });
    await page.goBack();
    await button(page, 'Repeat the call').waitFor();
    await settled(page);
    await button(page, 'Repeat the call').dblclick();
    await reading(stages).toMatch(/Approved by sam.*Run (Ran|It had run before)/);
    expect(ran).toEqual([{ orderId: 'A-1042', amount: 90 }]);
  });

  it.each([1200, 360])(
    'shows the verdict of a long form, and a second click runs nothing (%i pixels)',
    async (width) => {
      let runs = 0;
      const properties = Object.fromEntries(Array.from({ length: 14 }, (_, i) => [`f${i}`, { type: 'string' }]));
      const inputSchema = { type: 'object', properties };
      const tools = [
        defineTool({ name: 'long', description: 'Do it.', effect: 'write', inputSchema, run: () => ++runs }),
      ];
      const shop = { tools, rules: [{ tools: '*', action: 'allow' }], limits: [] };
      const { page, result, stages } = await visit('long', { shop, viewport: { width, height: 640 } });
      await click(page, 'Make the call');
      await reading(result).toContain('Succeeded');
      await inSight(result);
      await click(page, 'Repeat the call');
      await reading(stages).toContain('It had run before');
      expect(runs).toBe(1);

      await press(page, 'Start a new call with these arguments');
      await press(page, 'Make the call');
      await reading(result.locator('pre')).toBe('2');
    },
  );

  it('leaves no verdict beside arguments that were not sent', async () => {
    const { page, result, faults } = await smallRefund();
    await press(page, 'Make the call');
    await reading(result).toContain('Succeeded');
    await field(page, 'amount').fill('six');
    await press(page, 'Make the call');
    await reading(page.getByRole('alert')).toContain('Write a number');
    await reading(result).toBe('These arguments have not been sent.');

    faults.try = 'hang';
    await field(page, 'amount').fill('6');
    await press(page, 'Make the call');
    await reading(page.locator('form')).toContain('Calling…');
    await reading(result).not.toContain('Succeeded');
  });

  it('does not run a write again after a lost answer', async () => {
    const { page, stages, faults, ran } = await smallRefund();
    faults.try = 'lose';
    await press(page, 'Make the call');
    await reading(page.getByRole('alert')).toContain('The write may have run.');
    delete faults.try;
    await field(page, 'amount').fill('55');
    await field(page, 'amount').fill('5');
    await press(page, 'Repeat the call');
    await reading(stages).toContain('It had run before');
    expect(ran).toHaveLength(1);
  });

  it('holds a try to the rules and limits of the visitor', async () => {
    const { page, toolbox, stages, address } = await visit('process', { user: 'tess' });
    await press(page, 'Make the call');
    await reading(stages).toContain('Within its limits');
    await press(page, 'Make the call');
    await reading(stages).toContain('is reached Run Not reached');
    await page.goto(at(address, 'tool?name=refund_order'));
    await press(page, 'Make the call');
    await reading(stages).toContain('Rule no-trainees denies it');
    expect((await toolbox.audit.list()).map(({ caller }) => caller)).toEqual(['tess', 'tess', 'tess']);
  });
});
