import { compileTools, createToolbox, defineTool } from 'toolcrib';
import { expect, it } from 'vitest';
import { follow, inBrowser, open, reading, tabTo } from './browser.ts';
import { shop } from './shop.ts';
import { at, mount } from './site.ts';

async function visit(place, user = 'dana') {
  const { toolbox } = shop();
  const page = await open(at(await mount(toolbox), place), { user });
  return { toolbox, page, panel: (name) => page.getByRole('region', { name, exact: true }) };
}

const readTool = (name, description = 'Return it.') =>
  defineTool({ name, description, effect: 'read', inputSchema: { id: 'string' }, run() {} });

inBrowser('the tools pages', () => {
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
    const page = await open(at(await mount(createToolbox({ tools: [] })), 'tools'), { user: 'ada' });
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
    const page = await open(at(await mount(shop({ deferred: true }).toolbox), 'tools'), { user: 'ada' });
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

  it('searches all of a description, without accents', async () => {
    const tools = [readTool('other'), readTool('long', `${'Some words. '.repeat(60)}Only for the Zürich branch.`)];
    const page = await open(at(await mount(createToolbox({ tools })), 'tools'), { user: 'ada' });
    await page.getByRole('searchbox').fill('branch zurich');
    await reading(page.locator('tbody a')).toBe('long');
  });

  it('says that a toolbox is too large for an API, and calls nothing in it strict', async () => {
    const tools = Array.from({ length: 129 }, (_, i) => readTool(`get_${i}`));
    const address = await mount(createToolbox({ tools }));
    const page = await open(at(address, 'tool?name=get_1&api=openai-chat'), { user: 'ada' });
    await reading(page.locator('main')).toContain('at most 128 tools in a request, and this toolbox offers 129');
    await reading(page.locator('.sent figcaption')).toBe('What OpenAI Chat would be sent in a smaller toolbox');
    await reading(page.locator('.choices')).toContain('OpenAI Chat not sent');
    await page.getByText('OpenAI Responses').click();
    await reading(page.locator('.sent figcaption')).toBe('What OpenAI Responses is sent Strict');
  });
});
