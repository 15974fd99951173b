import { compileTools, createToolbox } from 'toolcrib';
import { expect, it } from 'vitest';
import { follow, inChromium, open, press, reading, tabTo } from './browser.ts';
import { shop } from './shop.ts';
import { mount } from './site.ts';

async function visit(place, user = 'dana') {
  const { toolbox, ran } = shop();
  const page = await open(`${await mount(toolbox)}#/${place}`, { user });
  return { toolbox, ran, page, panel: (name) => page.getByRole('region', { name, exact: true }) };
}

inChromium('the tools pages', () => {
  it('lists effect, rules and lint findings, and keeps a search on the way back', async () => {
    const { page, panel } = await visit('tools');
    const names = page.locator('tbody a');
    await reading(names).toBe('get_order | refund_order | book_courier | process');
    await reading(page.getByRole('row').nth(2)).toContain(
      'Writes Deny no-trainees Ask large-refunds Allow small-refunds',
    );
    await reading(page.getByRole('row').nth(4)).toMatch(/Reads Runs by default \d warning/);

    await page.getByRole('searchbox').pressSequentially('parcel picked');
    await reading(names).toBe('book_courier');
    await page.getByRole('searchbox').fill('zebra');
    await reading(page.locator('main')).toContain('No tool matches');
    await page.getByRole('searchbox').fill('stuff');
    await follow(page, 'process');
    await reading(panel('Lint')).toContain('warning vague-name');
    await reading(panel('Rules and limits')).toContain('Limit process: 1 every 1h');
    await page.goBack();
    await reading(names).toBe('process');
  });

  it('says what to do when there are no tools', async () => {
    const page = await open(`${await mount(createToolbox({ tools: [] }))}#/tools`, { user: 'ada' });
    await reading(page.locator('main')).toContain('This toolbox has no tools');
  });

  it('shows exactly what each API is sent, chosen with the arrow keys', async () => {
    const { page, panel, toolbox } = await visit('tool?name=book_courier');
    await panel('What the API is sent').waitFor();
    await tabTo(page, /^Anthropic\d+ tokens$/);
    for (const [api, name] of Object.entries({
      anthropic: 'Anthropic',
      'openai-responses': 'OpenAI Responses',
      'openai-chat': 'OpenAI Chat',
      gemini: 'Gemini',
      bedrock: 'Bedrock',
      ollama: 'Ollama',
    })) {
      await reading(page.locator('.sent figcaption')).toContain(`What ${name} is sent`);
      const [expected] = compileTools([toolbox.tools()[2]], api).tools;
      expect(JSON.parse(await panel('What the API is sent').innerText())).toEqual(expected);
      await page.keyboard.press('ArrowRight');
    }
  });

  it('explains a deferred toolbox, and shows the pair of tools that a model starts with', async () => {
    const page = await open(`${await mount(shop({ deferred: true }).toolbox)}#/tools`, { user: 'ada' });
    await reading(page.locator('tr', { hasText: 'Always loaded' })).toMatch(/^search_tools [^|]* No findings$/);
    await follow(page, 'call_tool');
    await reading(page.locator('main')).toMatch(/only carries a call to another.*What Anthropic is sent/);
    await page.goBack();
    await follow(page, 'get_order');
    await reading(page.locator('main')).toContain('This tool is deferred');
  });

  it('marks each rewrite, and explains it', async () => {
    const { page, panel } = await visit('tool?name=book_courier&api=openai-responses');
    const written = panel('What the author wrote');
    await reading(written.locator('div:has(.note-mark)')).toMatch(/"parcels": \{2 \| "labels": \{[23]{2}$/);
    await reading(page.locator('.notes li').nth(2)).toContain('key/value pairs');
    await reading(written.locator('.changed')).toContain('"type": "integer"');
    await reading(written.locator('.changed')).not.toContain('The name of the town');
    await reading(panel('What the API is sent').locator('.changed')).toContain('"type": ["integer", "null"]');
  });

  it("tries a call, and shows each stage's verdict with the model's text", async () => {
    const { page, panel } = await visit('tool?name=get_order');
    const trial = panel('Try a call');
    const attempt = async (orderId) => {
      await trial.getByLabel('orderId').fill(orderId);
      await press(trial, 'Make the call');
    };
    await attempt('1042');
    await reading(page.locator('.stages')).toContain(
      'Look up The tool exists Validate Wrong: orderId Rules Not reached',
    );
    await attempt('A-0000');
    await reading(trial.locator('pre')).toBe('No order A-0000. Check the id.');
    await attempt('A-1042');
    await reading(trial.locator('pre')).toBe('{"orderId":"A-1042","status":"shipped"}');
    await reading(page.locator('.stages')).toMatch(
      /a read may run Approval Does not apply Limits Does not apply Run Ran/,
    );
  });

  it('takes a tried write through its approval, and runs it once on a double click', async () => {
    const { page, ran } = await visit('tool?name=refund_order');
    await page.getByLabel('orderId').fill('A-1042');
    await page.getByLabel('amount').fill('90');
    await press(page, 'Make the call');
    await reading(page.locator('.stages')).toContain('large-refunds asks for approval Approval Waiting for a person');
    await follow(page.locator('main'), 'Approvals');
    await press(page, 'Approve');
    await reading(page.getByRole('article')).toContain('You approved it.');
    await page.goBack();
    await page.getByRole('button', { name: 'Repeat the call' }).dblclick();
    await reading(page.locator('.stages')).toMatch(/Approved by dana.*Run Ran/);
    expect(ran).toEqual([{ orderId: 'A-1042', amount: 90 }]);
  });

  it('holds a try to the rules and limits of the visitor', async () => {
    const { page, toolbox } = await visit('tool?name=process', 'tess');
    await press(page, 'Make the call');
    await reading(page.locator('.stages')).toContain('Within its limits');
    await press(page, 'Make the call');
    await reading(page.locator('.stages')).toContain('is reached Run Not reached');
    await page.goto(page.url().replace('process', 'refund_order'));
    await reading(page.locator('h1')).toBe('refund_order');
    await press(page, 'Make the call');
    await reading(page.locator('.stages')).toContain('Rule no-trainees denies it');
    expect((await toolbox.audit.list()).map(({ caller }) => caller)).toEqual(['tess', 'tess', 'tess']);
  });
});
