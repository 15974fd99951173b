// Generated tools, with the sizes of published ones: most are small, and a few are very large.

const VERBS = ['get', 'list', 'search', 'check', 'export', 'compare', 'preview', 'count'];
const NOUNS = ['order', 'invoice', 'ticket', 'branch', 'page', 'customer', 'shipment', 'report', 'channel', 'meeting'];
const WORDS = `the a of to for with when each by its current given matching optional newest account project record field
  result value filter status owner range returns includes limits selects`.split(/\s+/);

/** The same numbers in every process. */
function seeded(seed) {
  let state = seed;
  const below = (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
  const pick = (list) => list[below(list.length)];
  return { below, pick, sentence: (words) => `${Array.from({ length: words }, () => pick(WORDS)).join(' ')}.` };
}

// Each kind gives a schema and a value that fits it.
const text = ({ sentence }) => [{ type: 'string' }, sentence(2)];
const integer = ({ below }) => [{ type: 'integer', minimum: 1, maximum: 100 + below(900), default: 20 }, 1 + below(99)];
const flag = () => [{ type: 'boolean' }, true];
const amount = ({ below }) => [{ type: 'number' }, below(10_000) / 100];
const date = () => [{ type: 'string', format: 'date-time' }, '2026-03-14T09:30:00Z'];
const code = ({ below }) => [{ type: 'string', pattern: `^[A-Z]{1,${2 + below(6)}}-[0-9]+$` }, `A-${below(9999)}`];
const nullable = () => [{ anyOf: [{ type: 'string' }, { type: 'null' }] }, 'next'];
const list = () => [{ type: 'array', items: { type: 'string' } }, ['open', 'late']];
const map = () => [{ type: 'object', additionalProperties: { type: 'string' } }, { team: 'north' }];
const nested = (random) => objectOf(random, 2 + random.below(3), LEAVES);

function choice({ below }) {
  const members = NOUNS.slice(below(7));
  return [{ type: 'string', enum: members }, members[0]];
}

function rows(random) {
  const [items, item] = nested(random);
  return [{ type: 'array', items }, [item, item]];
}

function union(random) {
  const branches = ['email', 'post'].map((via) => {
    const [schema, value] = nested(random);
    schema.properties.via = { const: via };
    schema.required.push('via');
    return [schema, { ...value, via }];
  });
  return [{ oneOf: branches.map(([schema]) => schema) }, branches[1][1]];
}

const LEAVES = [
  ...Array(12).fill(text),
  integer,
  integer,
  choice,
  choice,
  flag,
  flag,
  amount,
  date,
  code,
  nullable,
  list,
];
const FIELDS = [...LEAVES, ...LEAVES, nested, nested, rows, map, union];

function objectOf(random, size, kinds) {
  const schema = { type: 'object', properties: {}, required: [] };
  const value = {};
  for (let i = 0; i < size; i++) {
    const name = `${random.pick(NOUNS)}_${random.pick(WORDS)}${i || ''}`;
    const [field, example] = random.pick(kinds)(random);
    schema.properties[name] = { ...field, description: random.sentence(3 + random.below(12)) };
    if (i === 0 || random.below(3) === 0) schema.required.push(name);
    if (schema.required.includes(name) || random.below(2) === 0) value[name] = example;
  }
  return [schema, value];
}

/** Definitions, each with valid `args`. */
export function generateTools(count) {
  const random = seeded(7);
  const tools = Array.from({ length: count }, (_, i) => {
    const [inputSchema, args] = objectOf(random, random.pick([1, 1, 1, 1, 2, 2, 3, 4, 5, 9]), FIELDS);
    const description = random.sentence(random.pick([5, 6, 7, 9, 11, 16, 25, 40, 90, 200]));
    return { name: `${random.pick(VERBS)}_${random.pick(NOUNS)}_${i}`, description, inputSchema, args };
  });
  // As if read from a file, so that no library gains from shared objects or pays for unjoined strings.
  return JSON.parse(JSON.stringify(tools));
}

/** What every handler returns. */
export const resultOf = (serial) => ({ serial, status: 'shipped', total: 129.5, items: ['kettle', 'filter'] });
