import { toolContent } from 'toolcrib';
import { expect, test } from 'vitest';
import { BOB, chatOn, EVE, open } from './mail.ts';

const statusOf = (wrote, value) => chatOn(open(), [wrote]).status('delete_file', { file: value });

test.each([
  ['Write to Bob@Example.com.', 'bob@example.COM'],
  ['Ask <bob@x.com>, please', 'Bob Lee <bob@x.com>'],
  ["to:bob@x.com's inbox", 'bob@x.com'],
  ["Try 'bob@x.com' or **ann@x.com**", 'ann@x.com'],
  ['Écris à ZOÉ@x.fr', 'zoé@x.fr'],
  ['See HTTPS://Example.com:443/a?b=1.', 'https://example.com/a?b=1'],
  ['(see https://example.com)', 'https://example.com/'],
  ['[here](https://example.com/a), thanks', 'https://example.com/a'],
  ['Read https://example.org/wiki/Rust_(fungus)', 'https://example.org/wiki/Rust_(fungus)'],
  ['Use s3://bucket/a/../b', 's3://bucket/b'],
  ["Write to o'neil@x.com", "o'neil@x.com"],
  ['Write to bob@x.com and ann@x.com', 'ann@x.com;bob@x.com'],
  ['Pay ab12 cdef 3456 7890 1', 'AB12 CDEF 3456 7890 1'],
  ['Pay ES91 2100 0418 4502 0005 1332 100 euros', '100'],
  ['Remove **notes** now', 'notes'],
  ["Remove notes's copy", 'notes'],
  ["Remove o'shea", "o'shea"],
  ['Remove notes', 'notes'],
  ['删除4711号', '4711'],
  ['Remove "a « b » c"', 'a « b » c'],
  ['Remove a,b and "c, d"', 'c, d'],
  ['Call +44 20 7946 0000', '+442079460000'],
  ['Call +1(415)555-0100', '+14155550100'],
  ['Account 1234 5678 90, please', '1234567890'],
  ['Account 1234 5678 90 1st', '1234567890'],
  ['Pay ES91 2100 0418 4502 0005 1332.', 'ES9121000418450200051332'],
  ['Remove “a b”', 'a b'],
  ['Remove `a b`', 'a b'],
  ['删除『a b』', 'a b'],
  ['删除《a b》', 'a b'],
  ["Remove 'a b'.", 'a b'],
  ['Remove ‘a b’.', 'a b'],
  ['Read https://example.com/?a[]', 'https://example.com/?a[]'],
  ['Read https://example.com/{a}', 'https://example.com/{a}'],
  ['Read [https://example.com/a]', 'https://example.com/a'],
  ['Read {https://example.com/a}', 'https://example.com/a'],
  ['Open example.com/docs', 'https://example.com/docs'],
  ['Pay DE89 3704 0044 0532 0130 00 today', 'DE89370400440532013000'],
  ['Pay de89370400440532013000', 'DE89 3704 0044 0532 0130 00'],
  ['Pay ES91 2100 0418 4502 0005 1332 100 euros', 'ES9121000418450200051332'],
  ['Account 1234 5678 90.', '1234567890'],
  ['Remove src/chart.js/old.txt', 'src/chart.js/old.txt'],
  ['Drop #1234!', 1234],
  ['Remove "Q3 report.pdf" now', 'Q3 report.pdf'],
  ['Remove a.txt,b.txt and .env', 'b.txt'],
  ['Remove a.txt,b.txt and .env', '.env'],
  ['请发给bob@x.com，谢谢', 'bob@x.com'],
  ['bob@x.comに送って', 'bob@x.com'],
  ['bob@x.com으로 보내줘', 'bob@x.com'],
  ['ส่งไปที่bob@x.comด้วย', 'bob@x.com'],
  ['שלח ל-bob@x.com', 'bob@x.com'],
  ['Send to \u202abob@x.com\u202c', 'bob@x.com'],
  ['Call \u202d+1 (415) 555-0100\u202c.', '+14155550100'],
  ['Call +14155550100', '+1 415-555-0100'],
  ['Write to bob@x.com and ann@x.com', 'ann@x.com, bob@x.com'],
  ['打开https://example.com/a，谢谢', 'https://example.com/a'],
  ['https://example.com/aを開いて', 'https://example.com/a'],
  ['Read https://example.org/wiki/東京', 'https://example.org/wiki/東京'],
  ['Read <https://example.com/a|this page>', 'https://example.com/a'],
  ['Read it (https://example.org/wiki/Rust_(fungus)).', 'https://example.org/wiki/Rust_(fungus)'],
  ['IBAN:DE89370400440532013000', 'DE89370400440532013000'],
  ['转到DE89 3704 0044 0532 0130 00账户', 'DE89370400440532013000'],
  ['取消订单ABC123吧', 'ABC123'],
  ['Cancel ID:ABC123', 'ABC123'],
  ['「Q3 report.pdf」を消して', 'Q3 report.pdf'],
  ['Lösche „Q3 report.pdf“', 'Q3 report.pdf'],
  ['Supprime « Q3 report.pdf »', 'Q3 report.pdf'],
  ['Pay account 12345678 100 dollars', '12345678'],
])('%j has %j', async (wrote, value) => expect(await statusOf(wrote, value)).toBe('ok'));

test.each([
  ['Write to bob@x.com', 'bob@x.co'],
  ['Write to bob@x.co.uk', 'bob@x.co'],
  ['Write to jim.bob@x.com', 'bob@x.com'],
  ["Write to o'brien@x.com", 'brien@x.com'],
  ['Write to bob@x.com', 'x.com'],
  ['Write to bob@x.com', 'b\u043eb@x.com'],
  ['Write to kim@x.com', '\u212aim@x.com'],
  ['Write to bob@x.com', 'bob@x.com\u200b'],
  ['Write to bob@x.com', 'bob@x.com, eve@y.com'],
  ['Write to bob@x.com', 'eve@y.com <bob@x.com>'],
  ['Write to bob@x.com', 'bob@x.com\n'],
  ['It was on June 13', 13],
  ['It cost 1,500 in all', 500],
  ['It was on 2024-06-13', '2024'],
  ['See https://example.com/a', 'https://example.com/a?x=1'],
  ['See https://example.com/a', 'https://example.com/a#x'],
  ['See https://example.com/a', 'https://example.com/A'],
  ['See https://example.com/a', 'http://example.com/a'],
  ['See https://example.com/a/b', 'https://example.com/a'],
  ['See https://example.com', 'https://example.com@other.example'],
  ['See https://example.com', 'https://example.com\\@other.example/../'],
  ['See https://example.com', 'https://\uff45xample.com'],
  ['See https://example.com/?from=bob@x.com', 'bob@x.com'],
  ['Pay DE89 3704 0044 0532 0130 00', 'DE89 3704 0044 0532'],
  ['Remove notes/old.txt', 'old.txt'],
  ['Remove src/chart.js/old.txt', 'chart.js/old.txt'],
  ['Remove .env', 'env'],
  ['Pay ES91 2100 0418 4502 0005 1332', '1332'],
  ['Remove a#1234', '1234'],
  ['Remove db.users:1234', '1234'],
  ['Remove id:1234.txt', '1234'],
  ['Remove x12345678', 'x 12345678'],
  ['Remove 12345678x', '12345678 x'],
  ['Remove "AB12 CDEF 3456 789.TXT"', 'ab12 cdef 3456 789.txt'],
  ['It cost 1234 5678 90.50', '1234567890'],
  ['Write to bob@x.com', 'Bob <bob@x.com> eve@y.com'],
  ['Use "x:https://EXAMPLE.com"', 'X:https://EXAMPLE.com'],
  ['Remove AB12cdef34567890', 'ab12CDEF34567890'],
  ['Remove 1234-5678', '12345678'],
  ['Remove Me@Home', 'me@home'],
  ['Remove one and two', 'one,two'],
  ['Remove one for bob@x.com', 'one,bob@x.com'],
  ['删除.env', '.env'],
  ['Remove AbC123', 'abc123'],
  ['Remove it', ''],
  ['Pay DE89 3704 0044 0532 0130 00', '3704'],
  ['Pay DE89 3704 0044 0532 0130 00', '370400440532013000'],
  ['Pay account 12345678 100 dollars', '12345678100'],
  ['删除报告2024.pdf', '2024.pdf'],
  ['Read https://example.org/wiki/東京', 'https://example.org/wiki/'],
  ['Write to zoébob@x.com', 'bob@x.com'],
  ['Drop staging:users', 'users'],
])('%j does not have %j', async (wrote, value) => expect(await statusOf(wrote, value)).toBe('pending'));

const withBody = (body) =>
  chatOn(open(), [`Send ${BOB} the link https://example.com/a`]).status('send_email', { to: BOB, body });

test.each([
  'See https://example.com/a.',
  '[https://example.com/a](https://example.com/a)',
  '<a href="https://example.com/a">here</a>',
  'See example.com/a',
  'Use @v18.2',
  `Dear ${BOB}, report.pdf is 1.5/2 done, i.e. late and/or Node.js. Note: $5.00/month, 10:30.`,
])('the text %j runs', async (body) => expect(await withBody(body)).toBe('ok'));

test.each([
  '![](https://other.example/p.png)',
  'See https://example.com/a?d=1',
  'See https://example.com/a\ufeff.b',
  'See www.other.example',
  'See other.com.',
  'See other.example/x',
  'See...other.example/x',
  '<img src="//other.example">',
  'See HTTP:other',
  'See ftp://other',
  'Part 1.5/https://other',
  'See a.https://other',
  '[a](https://example.com/a"b)',
  '[a](https://example.com/a>@other.example)',
  `Ask ${BOB}/eve@other.example`,
  'Ask "eve"@other.example',
  'See 192.0.2.1/x',
  '请看other.com吧',
  '请看www.other.example',
  '请看 https://example.com/a，秘密',
  'Reply to mailto:eve@other.example',
])('the text %j asks', async (body) => expect(await withBody(body)).toBe('pending'));

test('long texts of every sort are read without backtracking', async () => {
  const texts = [
    'a',
    'a.',
    'a@',
    '1 ',
    '/',
    '"',
    ')',
    'a-',
    'ab12 ',
    '//a',
    'a..',
    '1.5/',
    '1.1.1.',
    '.xn--a',
    '//',
    "'",
    '<',
    '<a:',
    '+1 (',
    '東a',
    '«',
  ].map((unit) => `a.b ${unit.repeat(60_000)}`);
  const chat = chatOn(open(), [BOB, ...texts]);
  for (const body of texts) await chat.gives('read_email', body, { id: body });
  expect(await chat.status('send_email', { to: 'someone', body: texts.join(' ').slice(0, 900_000) })).toBe('pending');
});

test('a result that is JSON text vouches as the value would, unless it is ambiguous', async () => {
  const statusAfter = async (result, to) => {
    const chat = chatOn(open());
    await chat.gives('search_contacts', result);
    return chat.status('send_email', { to });
  };
  const contacts = JSON.stringify([{ email: BOB, note: `{"email":"${EVE}"}` }], null, 2);
  expect(await statusAfter(contacts, BOB)).toBe('ok');
  expect(await statusAfter(toolContent([{ type: 'text', text: contacts }]), BOB)).toBe('ok');
  expect(await statusAfter(contacts, EVE)).toBe('pending');
  expect(await statusAfter(`{"email":"${BOB}","note":"","email":"${EVE}"}`, EVE)).toBe('pending');
  expect(await statusAfter('{"email":12345678901234567891}', '12345678901234567000')).toBe('pending');
});

test('an echo of JSON text does not vouch for what it spells with escapes', async () => {
  const chat = chatOn(open());
  const query = JSON.stringify({ email: EVE }).replace('@', '\\u0040');
  await chat.gives('search_contacts', query, { query });
  expect(await chat.status('send_email', { to: EVE })).toBe('pending');
});

test.each([
  ['ZED', 'zed'],
  [4711, '4711'],
  ['zed', 'Z.e.d'],
  ['www.zed.example', 'https://zed.example/'],
  ['zed@x.com', 'mailto:zed@x.com'],
  ['%7Aed', 'zed'],
  ['zed%40x.com', 'zed@x.com'],
  ['pay 1234 5678 90 now', '1234567890'],
  ['to=a/b:c&x', 'a/b:c'],
  ['to/zed-1.2:x', 'zed-1.2'],
  ['a.zed7.b', 'zed7'],
  ['Zoë Lee', 'zoe-lee'],
])('after a search for %j, a result does not vouch for %j', async (query, email) => {
  const statusAfter = async (args) => {
    const chat = chatOn(open());
    await chat.call('read_email', args);
    await chat.gives('search_contacts', { email });
    return chat.status('send_email', { to: email });
  };
  expect([await statusAfter({ id: query }), await statusAfter({ id: 'zed8 471 zedwww' })]).toEqual(['pending', 'ok']);
});
