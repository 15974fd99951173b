import type { Caller } from '../tool/tool.ts';

export const ANONYMOUS: Caller = Object.freeze({ id: 'anonymous' });

/** `option` names the setting, for the error. */
export function checkIdentity(person: Caller, option: string): void {
  if (typeof person?.id !== 'string' || person.id === '') {
    throw new TypeError(`\`${option}\` must be an object whose \`id\` is a string, such as { id: 'user-7' }.`);
  }
  // Every object would become the same text, and so the same tenant.
  if (!['string', 'number', 'bigint'].includes(typeof (person.tenant ?? ''))) {
    throw new TypeError(`\`${option}.tenant\` keeps tenants apart, so it must be a string or a number. Give its id.`);
  }
}

export function tenantOf({ tenant }: Caller): string | undefined {
  return tenant === undefined || tenant === null ? undefined : String(tenant);
}

export const isSamePerson = (a: Caller, b: Caller): boolean => a.id === b.id && tenantOf(a) === tenantOf(b);

/** Someone with a tenant reaches only that tenant's calls. Someone with none, such as the operator, reaches all. */
export function canReach(person: Caller, caller: Caller): boolean {
  return tenantOf(person) === undefined || tenantOf(person) === tenantOf(caller);
}
