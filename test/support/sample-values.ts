// Values for a JSON Schema, made without any of toolcrib's code. They are mostly valid; an oracle sorts them.

export function seeded(seed) {
  let state = seed >>> 0;
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
  return {
    chance: (p) => next() < p,
    below: (n) => Math.floor(next() * n),
    pick: (list) => list[Math.floor(next() * list.length)],
  };
}

const STRINGS = [
  'a',
  'abc',
  'ABC-12',
  '42',
  '',
  'null',
  '<null>',
  '\\<null>',
  '{"a":1}',
  'say "hi"\n',
  'żółw',
  'x-1',
  'hello world',
];
const FORMATTED = {
  date: '2027-01-31',
  time: '09:30:00Z',
  'date-time': '2027-01-31T09:30:00Z',
  duration: 'P1D',
  email: 'ann@example.com',
  hostname: 'example.com',
  uri: 'https://example.com/a',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  uuid: '123e4567-e89b-42d3-a456-426614174000',
};
const ANYTHING = [null, true, 0, 1.5, 'text', '12', [], [1, 'a'], {}, { a: null, b: [{ c: 'd' }] }];
const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

function merge(a, b) {
  if (!isObject(a) || !isObject(b)) return isObject(a) ? a : b;
  const merged = { ...a, ...b };
  if (a.allOf && b.allOf) merged.allOf = [...a.allOf, ...b.allOf];
  if (Array.isArray(a.required) && Array.isArray(b.required)) merged.required = [...a.required, ...b.required];
  if (a.properties && b.properties) {
    const both = Object.keys(a.properties).filter((key) => Object.hasOwn(b.properties, key));
    const joined = Object.fromEntries(both.map((key) => [key, { allOf: [a.properties[key], b.properties[key]] }]));
    merged.properties = { ...a.properties, ...b.properties, ...joined };
  }
  return merged;
}

export function sampleValue(root, random) {
  let budget = 400;
  const target = (ref) =>
    ref
      .split('/')
      .slice(1)
      .reduce((node, step) => node?.[decodeURIComponent(step).replaceAll('~1', '/')], root);

  function sample(schema, depth) {
    if (!isObject(schema) || --budget < -2000 || depth > 24) return structuredClone(random.pick(ANYTHING));
    for (const keyword of ['$ref', 'allOf', 'anyOf', 'oneOf', 'then', 'else']) {
      const { [keyword]: part, ...rest } = schema;
      if (part === undefined) continue;
      const parts =
        keyword === '$ref'
          ? [target(part)]
          : keyword === 'allOf'
            ? part
            : Array.isArray(part)
              ? [random.pick(part)]
              : random.chance(0.5)
                ? [part]
                : [];
      if (keyword === 'anyOf' && random.chance(0.15)) parts.push(random.pick(part));
      return sample(parts.reduce(merge, rest), depth);
    }
    if ('const' in schema) return schema.const;
    if (schema.enum?.length) return random.pick(schema.enum);
    if (schema.nullable && random.chance(0.3)) return null;
    const implied = schema.properties ? 'object' : schema.items ? 'array' : undefined;
    const type = schema.type ? random.pick([schema.type].flat()) : depth && random.chance(0.2) ? undefined : implied;
    if (type === 'object') return object(schema, depth);
    if (type === 'array') return array(schema, depth);
    if (type === 'string') return FORMATTED[schema.format] ?? string(schema);
    if (type === 'integer' || type === 'number') return number(schema, type);
    return type === 'boolean' ? random.chance(0.5) : type === 'null' ? null : structuredClone(random.pick(ANYTHING));
  }

  function string({ pattern, minLength = 0, maxLength = 99 }) {
    const matching = pattern ? STRINGS.filter((text) => new RegExp(pattern).test(text)) : STRINGS;
    return (random.pick(matching) ?? '').padEnd(Math.min(minLength, 200), 'a').slice(0, maxLength);
  }

  function number({ minimum, exclusiveMinimum, maximum = 1000, multipleOf }, type) {
    const least = typeof exclusiveMinimum === 'number' ? exclusiveMinimum + 1 : Math.max(minimum ?? 0, -1000);
    const value = Math.min(least + random.below(4) + (type === 'number' && random.chance(0.5) ? 0.5 : 0), maximum);
    return multipleOf ? multipleOf * Math.ceil(value / multipleOf) : value;
  }

  function array(schema, depth) {
    const prefix = schema.prefixItems ?? (Array.isArray(schema.items) ? schema.items : []);
    const rest = Array.isArray(schema.items) ? schema.additionalItems : schema.items;
    const wanted = Math.max(Math.min(schema.minItems ?? 0, 50), budget > 0 ? random.below(prefix.length + 3) : 0);
    const length = Math.min(wanted, schema.maxItems ?? 50, rest === false ? prefix.length : 50);
    return Array.from({ length }, (_, i) => sample(prefix[i] ?? rest, depth + 1));
  }

  function object({ properties = {}, required, additionalProperties, patternProperties = {} }, depth) {
    const needed = Array.isArray(required) ? required : [];
    const share = budget > 0 ? random.pick([0.2, 0.6, 1]) : 0;
    const entries = [...new Set([...Object.keys(properties), ...needed])]
      .filter((key) => needed.includes(key) || random.chance(share))
      .map((key) => [key, sample(Object.hasOwn(properties, key) ? properties[key] : additionalProperties, depth + 1)]);
    const open =
      additionalProperties || (depth && additionalProperties === undefined && !Object.keys(properties).length);
    for (const key of ['x-1', 'abc', '42', 'other_fields']) {
      const patterned = Object.entries(patternProperties).find(([pattern]) => new RegExp(pattern).test(key));
      const free = !Object.hasOwn(properties, key) && (patterned || open);
      if (free && random.chance(share / 2))
        entries.push([key, sample(patterned?.[1] ?? additionalProperties, depth + 1)]);
    }
    return Object.fromEntries(entries);
  }

  return sample(root, 0);
}

/** The value with one part replaced, removed or added. */
export function mutated(value, random) {
  const copy = structuredClone(value);
  const containers = [copy];
  for (const container of containers)
    containers.push(...Object.values(container).filter((part) => typeof part === 'object' && part));
  const container = random.pick(containers);
  const key = random.pick(Object.keys(container));
  if (key === undefined || random.chance(0.1)) container[Array.isArray(container) ? container.length : 'zz'] = 1;
  else if (!Array.isArray(container) && random.chance(0.25)) delete container[key];
  else
    Object.defineProperty(container, key, {
      value: structuredClone(random.pick([...ANYTHING, -7, 1e9, 'x'.repeat(300)])),
    });
  return copy;
}
