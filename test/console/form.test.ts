import { defineTool } from 'toolcrib';
import { expect, it } from 'vitest';
import { button, field, inBrowser, open, press, reading } from './browser.ts';
import { storedShop } from './shop.ts';
import { at, mount } from './site.ts';

const object = (properties, required = []) => ({ type: 'object', properties, required });
const text = { type: 'string' };

const SHIPMENT = {
  ...object(
    {
      to: object({ town: { ...text, minLength: 2 }, floor: { type: 'integer' } }, ['town']),
      parcels: { type: 'array', items: object({ kg: { type: 'number' }, inside: { $ref: '#/$defs/box' } }, ['kg']) },
      payment: {
        anyOf: [
          object({ by: { const: 'card' }, last4: text }, ['by', 'last4']),
          object({ by: { const: 'invoice' }, days: { type: 'integer', default: 30 } }, ['by']),
        ],
      },
      note: { type: ['string', 'null'] },
      reference: { type: ['string', 'integer'] },
      speed: { enum: ['slow', 'fast'], default: 'slow' },
      labels: { type: 'object', additionalProperties: text },
      login: object({ user: text, password: text }),
    },
    ['to'],
  ),
  $defs: { box: object({ name: text, inside: { $ref: '#/$defs/box' } }) },
};

/** A toolbox with one write, which asks unless `action` says otherwise. */
async function withTool(inputSchema, action = 'ask') {
  const ran = [];
  const tool = defineTool({
    name: 'ship',
    description: 'Ship it.',
    effect: 'write',
    inputSchema,
    run: (args) => void ran.push(args),
  });
  const { toolbox, call } = await storedShop({ tools: [tool], rules: [{ tools: 'ship', action }], limits: [] });
  return { ran, call, address: await mount(toolbox) };
}

async function tryForm(inputSchema) {
  const { ran, address } = await withTool(inputSchema, 'allow');
  const page = await open(at(address, 'tool?name=ship'), { user: 'dana' });
  return { ran, page, form: page.locator('form') };
}

async function editForm(inputSchema, args) {
  const { ran, call, address } = await withTool(inputSchema);
  const repeat = () => call('ship', args, { key: 'k' });
  await repeat();
  const page = await open(address, { user: 'dana' });
  await press(page, 'Edit…');
  const approve = async () => {
    await press(page, 'Approve with these changes');
    await reading(page.getByRole('article')).toContain('You approved it');
    await repeat();
    return ran;
  };
  return { page, approve, form: page.locator('form') };
}

const group = (scope, name) => scope.getByRole('group', { name, exact: true });

inBrowser('the form of arguments', () => {
  it('builds nested objects, lists, unions, maps and null with no JSON, and shows defaults', async () => {
    const { form, page, ran } = await tryForm(SHIPMENT);
    await reading(form).toContain('Default: slow');
    await field(form, 'town').fill('Ghent');
    await press(form, 'Add parcels');
    for (const [i, kg] of ['1', '2', '3'].entries()) {
      if (i > 0) await press(form, 'Add to parcels');
      await field(group(form, `parcels ${i + 1}`), 'kg').fill(kg);
    }
    await press(form, 'Remove parcels 1');
    const last = group(form, 'parcels 2');
    await press(last, 'Add inside');
    await press(last, 'Add inside');
    await field(last, 'name').last().fill('ring');

    await press(form, 'Add payment');
    await field(form, 'last4').fill('4242');
    await field(form, 'Kind of payment').selectOption({ label: 'invoice' });
    await reading(group(form, 'payment')).toContain('Default: 30');
    await field(form, 'No value for note').check();
    await press(form, 'Add reference');
    await field(form, 'Kind of reference').selectOption({ label: 'Whole number' });
    await form.getByRole('textbox', { name: 'reference' }).fill('12');
    await press(form, 'Add labels');
    await press(form, 'Add a field to labels');
    await field(form, 'Name').fill('__proto__');
    await field(form, 'Value').fill('fragile');
    await press(form, 'Add login');
    expect(await field(form, 'password').getAttribute('type')).toBe('password');
    await press(form, 'Remove login');

    await press(form, 'Make the call');
    await reading(page.locator('.result')).toContain('Succeeded');
    expect(JSON.stringify(ran)).toBe(
      '[{"to":{"town":"Ghent"},"parcels":[{"kg":2},{"kg":3,"inside":{"inside":{"name":"ring"}}}],' +
        '"payment":{"by":"invoice"},"note":null,"reference":12,"labels":{"__proto__":"fragile"}}]',
    );
  });

  it('edits one nested value, and leaves the rest, secrets too, as they came', async () => {
    const args = {
      to: { town: 'Ghent', floor: 0 },
      parcels: [{ kg: 1e-7 }, { kg: 2.5, inside: { name: '' } }],
      payment: { by: 'invoice', days: 14 },
      note: null,
      reference: '12',
      labels: { a: 'two\nlines', 'b c': ' ' },
      login: { user: 'ann', password: 'hunter2!' },
    };
    const { form, approve } = await editForm(SHIPMENT, args);
    expect(await field(form, 'password').isDisabled()).toBe(true);
    expect(await field(form, 'No value for note').isChecked()).toBe(true);
    await field(form, 'days').fill('7');
    await field(form, 'note').fill('Ring twice');
    expect(await approve()).toEqual([{ ...args, payment: { by: 'invoice', days: 7 }, note: 'Ring twice' }]);
  });

  it('says in words what is wrong, at the field, until that field is changed', async () => {
    const { form } = await editForm(SHIPMENT, { to: { town: 'Ghent' }, parcels: [{ kg: 1 }, { kg: 2 }] });
    await field(form, 'town').fill('G');
    await field(form, 'floor').fill('1.5');
    await field(group(form, 'parcels 2'), 'kg').fill('');
    await press(form, 'Approve with these changes');
    await reading(form.getByRole('alert')).toBe(
      'to, town: This must have at least 2 characters. to, floor: This must be a whole number. parcels 2, kg: This is needed.',
    );
    await reading(group(form, 'parcels 2').locator('.error')).toBe('This is needed.');
    await field(form, 'town').fill('Gent');
    await reading(form.locator('.error')).toBe('This must be a whole number. | This is needed.');

    await press(form, 'Edit as JSON');
    await field(form, 'Arguments, as JSON').fill('{"to": ');
    await press(form, 'Edit as a form');
    await reading(form.getByRole('alert')).toBe('This is not valid JSON. Check its quotes, commas and brackets.');
    expect(await field(form, 'Arguments, as JSON').inputValue()).toBe('{"to": ');
  });

  it('takes a number as people type it, and never guesses', async () => {
    const read = {
      '1,234.50': 1234.5,
      '1.234,50': 1234.5,
      '1\u00a0234 567,5': 1234567.5,
      "1'234": 1234,
      '1,234,567': 1234567,
      '12,5': 12.5,
      '0,125': 0.125,
      ' +.5 ': 0.5,
      '007': 7,
      '5.': 5,
      '−3': -3,
      '１２': 12,
      '1e3': 1000,
    };
    const refused = {
      '1,234': 'This can be read in two ways. Write 1234 or 1.234.',
      '€5': 'with no unit',
      '10²': 'with no unit',
      '1,23,4': 'Write a number in digits',
      '1 2': 'Write a number in digits',
      '-': 'Write a number in digits',
      '1e999': 'too many digits',
    };
    const typed = Object.keys(read);
    const { form, page, ran } = await tryForm(
      object(Object.fromEntries(typed.map((_, i) => [`n${i}`, { type: 'number' }]))),
    );
    for (const [text, words] of Object.entries(refused)) {
      await field(form, 'n0').fill(text);
      await press(form, 'Make the call');
      await reading(form.locator('.error')).toContain(words);
    }
    for (const [i, text] of typed.entries()) await field(form, `n${i}`).fill(text);
    await reading(form).toContain('Read as 1234.50');
    await press(form, 'Make the call');
    await reading(page.locator('.result')).toContain('Succeeded');
    expect(ran.map(Object.values)).toEqual([Object.values(read)]);
  });

  it('goes on to the next field with Enter, and breaks a line only with Shift', async () => {
    const { form, page, ran } = await tryForm(object({ iban: text, amount: { type: 'number' }, note: text }));
    await field(form, 'iban').focus();
    for (const keys of ['BE71', 'Enter', '5', 'Enter', 'a']) {
      await (keys === 'Enter' ? page.keyboard.press(keys) : page.keyboard.type(keys));
    }
    await page.keyboard.press('Enter');
    await button(form, 'Make the call').and(page.locator(':focus')).waitFor();
    await field(form, 'note').press('Shift+Enter');
    await page.keyboard.type('b');
    expect(ran).toEqual([]);
    await press(form, 'Make the call');
    await reading(page.locator('.result')).toContain('Succeeded');
    expect(ran).toEqual([{ iban: 'BE71', amount: 5, note: 'a\nb' }]);
  });

  it('edits beside a long list and a long text, and changes neither', async () => {
    const args = { rows: Array.from({ length: 3000 }, (_, i) => i), body: 'A line of text.\n'.repeat(5000), to: 'a' };
    const { form, approve } = await editForm(
      object({ rows: { type: 'array', items: { type: 'number' } }, body: text, to: text }),
      args,
    );
    await field(form, 'to').fill('b');
    expect((await form.boundingBox()).height).toBeLessThan(1500);
    expect(await approve()).toEqual([{ ...args, to: 'b' }]);
  });
});
