// Edits schemas at random, and judges each edit by trying calls. Nothing here shares code with `diffTools`.
import { compileTools } from 'toolcrib';

export function seeded(seed) {
  let state = seed;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  const below = (n) => Math.floor(next() * n);
  return { below, chance: (p) => next() < p, pick: (list) => list[below(list.length)] };
}

const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const TYPES = ['string', 'number', 'integer', 'boolean', 'null', 'array', 'object'];
const SCALARS = ['', 'a', 'b', 'abc', 'A 1', 'x'.repeat(300), 0, 1, 2, -1, 1.5, 7, 1e6, true, false, null];
const keysOf = (node) => Object.keys(node.properties ?? {});
const someKey = (node, random) => random.pick(keysOf(node)) ?? 'a';

function subschemas(node) {
  if (!isObject(node)) return [];
  const named = ['properties', 'patternProperties', '$defs', 'definitions', 'dependentSchemas'];
  const plain = [
    'items',
    'prefixItems',
    'additionalProperties',
    'anyOf',
    'oneOf',
    'allOf',
    'not',
    'if',
    'then',
    'else',
  ];
  const parts = [...named.flatMap((key) => Object.values(node[key] ?? {})), ...plain.flatMap((key) => node[key] ?? [])];
  return [node, ...parts.flatMap(subschemas)];
}

const set = (keyword, make) => (node, random) => {
  node[keyword] = make(random, node);
};
const oneOfThese = (keyword, values) => set(keyword, (random) => structuredClone(random.pick(values)));

/** Each edits a subschema in place. Whether that breaks a call is for the judge to find out. */
const EDITS = [
  oneOfThese('type', [...TYPES, ['string', 'null'], ['number', 'string']]),
  (node, random) => delete node[random.pick(Object.keys(node))],
  (node, random) => delete node[random.pick(Object.keys(node))],
  (node, random) => delete node.properties?.[someKey(node, random)],
  (node, random) => {
    const key = someKey(node, random);
    node.properties = { ...node.properties, [`${key}2`]: node.properties?.[key] ?? {}, [key]: undefined };
  },
  set('properties', (random, node) => ({
    ...node.properties,
    [random.pick(['a', 'b'])]: { type: random.pick(TYPES) },
  })),
  set('properties', (random, node) => ({ ...node.properties, [someKey(node, random)]: random.pick([false, {}]) })),
  set('required', (random, node) => [...new Set([...[node.required ?? []].flat(), someKey(node, random)])]),
  set('required', (_, node) => [node.required ?? []].flat().slice(1)),
  set('enum', (random, node) => (node.enum?.length > 1 ? node.enum.slice(1) : ['a', random.pick(SCALARS)])),
  set('enum', (_, node) => node.enum && [...node.enum, 'b']),
  (node, random) => {
    const keyword = random.pick(Object.keys(node).filter((key) => /^(min|max|exclusive)/.test(key)));
    if (keyword) node[keyword] = Math.max(0, node[keyword] + random.pick([-1, 1]));
  },
  (node, random) => {
    const numeric = ['minimum', 'maximum', 'exclusiveMinimum', 'exclusiveMaximum', 'multipleOf'];
    const counts = ['Length', 'Items', 'Properties'].flatMap((what) => [`min${what}`, `max${what}`]);
    const fitting = { string: counts.slice(0, 2), array: counts.slice(2, 4), object: counts.slice(4) }[node.type];
    node[random.pick(fitting ?? (node.type ? numeric : [...numeric, ...counts]))] = random.pick([1, 2]);
  },
  oneOfThese('pattern', ['^a', '^[a-z]+$', '.*']),
  oneOfThese('format', ['date', 'uri', 'unheard-of']),
  oneOfThese('uniqueItems', [true]),
  oneOfThese('nullable', [true]),
  oneOfThese('additionalProperties', [true, false, { type: 'string' }]),
  oneOfThese('unevaluatedProperties', [false, { type: 'string' }]),
  oneOfThese('patternProperties', [{ '^a': { type: 'string' } }, { '': { type: 'integer' } }]),
  oneOfThese('propertyNames', [{ maxLength: 1 }, { type: 'string' }]),
  oneOfThese('items', [{}, false, { type: 'string' }, { type: 'number' }]),
  oneOfThese('prefixItems', [[{ type: 'string' }], [{}, { type: 'integer' }]]),
  oneOfThese('contains', [{ const: 'a' }]),
  set('not', (random, node) => random.pick([{ const: 'a' }, { required: [someKey(node, random)] }])),
  set('dependentRequired', (random, node) => ({ [someKey(node, random)]: [someKey(node, random)] })),
  (node, random) => {
    node.if = { required: [someKey(node, random)] };
    node.then = random.pick([{ required: [someKey(node, random)] }, { properties: { b: { type: 'string' } } }]);
  },
  (node, random) => {
    node[random.pick(['anyOf', 'oneOf'])] = [0, 1].map(() => ({ required: [someKey(node, random)] }));
  },
  (node) => Object.assign(node, { oneOf: node.anyOf, anyOf: node.oneOf }),
  (node) => (node.anyOf ?? node.oneOf ?? node.allOf)?.pop(),
  (node) => (node.anyOf ?? node.oneOf)?.reverse(),
  (node, random) => {
    const other = random.pick([{ type: random.pick(TYPES) }, { type: 'object', properties: { b: {} } }]);
    const parts = [{ ...node }, other];
    for (const key of Object.keys(node)) if (!/^(\$|definitions)/.test(key)) delete node[key];
    node[random.pick(['anyOf', 'oneOf', 'allOf'])] = parts;
  },
];

export function mutate(schema, random) {
  for (;;) {
    const copy = structuredClone(schema);
    random.pick(EDITS)(random.pick(subschemas(copy)), random);
    const text = JSON.stringify(copy);
    if (text !== JSON.stringify(schema)) return JSON.parse(text);
  }
}

/** A value that often fits the schema, and often only just. */
function guess(node, random, root = node, depth = 0) {
  const anything = () =>
    depth > 4 || random.chance(0.6)
      ? random.pick(SCALARS)
      : guess({ type: random.pick(['array', 'object']) }, random, root, depth + 1);
  if (!isObject(node) || depth > 10) return anything();
  const inner = (part) => guess(part, random, root, depth + 1);
  const { $ref, anyOf, oneOf, allOf, then, ...own } = node;
  const target =
    typeof $ref === 'string' && $ref.split('/').reduce((at, key) => (key === '#' ? root : at?.[key]), root);
  const parts = [target, random.pick(anyOf ?? []), random.pick(oneOf ?? []), ...(allOf ?? []), then].filter(isObject);
  if (parts.length) {
    const merge = (a, b) => ({ ...a, ...b, ...(a.properties && { properties: { ...a.properties, ...b.properties } }) });
    return inner(parts.reduce(merge, own));
  }
  if ('const' in node) return node.const;
  if (node.enum) return random.pick(node.enum);
  const implied = random.chance(0.7) && (node.properties ? 'object' : node.items && 'array');
  const type = node.nullable && random.chance(0.3) ? 'null' : random.pick([node.type ?? implied].flat());
  if (type === 'array') {
    return Array.from({ length: random.pick([0, 1, 1, 2, 3, node.minItems ?? 1]) }, (_, i) =>
      inner(node.prefixItems?.[i] ?? node.items),
    );
  }
  if (type === 'object') {
    const density = depth > 5 ? 0 : random.pick([0.1, 0.5, 0.9]);
    const extra = keysOf(node).length && !node.additionalProperties ? 0.05 : 0.4;
    const keys = [
      ...(Array.isArray(node.required) ? node.required : []),
      ...keysOf(node).filter(() => random.chance(density)),
      ...['a', 'b', 'ab'].filter(() => random.chance(extra)),
    ];
    return Object.fromEntries(keys.map((key) => [key, inner(node.properties?.[key] ?? node.additionalProperties)]));
  }
  const lengths = [node.minLength, node.maxLength].filter((n) => n < 1e4).map((n) => 'a'.repeat(n));
  const hints = [node.minimum, node.maximum, node.default, ...lengths, '2027-01-31', 'https://example.com'];
  const fits = (value) =>
    type === 'integer' ? Number.isInteger(value) : (value === null ? 'null' : typeof value) === type;
  return random.pick([...SCALARS, ...hints].filter(fits)) ?? (type === 'null' ? null : anything());
}

export const toolWith = (inputSchema) => ({ name: 'tool', description: '', inputSchema });

/** Whether a call is valid, as the gate sees it before any repair. Nothing, for a schema that can't be used. */
export function validatorOf(schema) {
  const compiled = compileTools([toolWith(schema)], 'ollama');
  if (!compiled.entries.length) return undefined;
  return (call) => {
    try {
      return isObject(call) && Boolean(compiled.encode('tool', call));
    } catch {
      return false;
    }
  };
}

export function validCalls(schema, random, tries, known = []) {
  const calls = [...known, ...Array.from({ length: tries }, () => guess(schema, random))];
  const distinct = [...new Set(calls.map((call) => JSON.stringify(call)))].map((text) => JSON.parse(text));
  return distinct.filter(validatorOf(schema));
}

/** What diff said of an edit, whether one of `calls` shows it to be breaking, and what is wrong, if anything is. */
export function judge(before, after, calls, changes) {
  const [wasValid, isValid = () => false] = [validatorOf(before), validatorOf(after)];
  const broken = calls.find((call) => !isValid(call));
  const said = ['breaking', 'undecided'].find((kind) => changes.some((change) => change.kind === kind)) ?? 'compatible';
  const falseWitness = changes.find(({ witness }) => witness && (!wasValid(witness) || isValid(witness)))?.witness;
  const fault =
    (broken && said === 'compatible' && `called compatible, but it breaks ${JSON.stringify(broken)}`) ||
    (falseWitness && `${JSON.stringify(falseWitness)} is no witness`);
  return { said, breaks: Boolean(broken), fault };
}
