import { isSecretField, MASK } from './fields.ts';

/** A password may hold `/`, `#` or `@` unescaped. Digits before a path are a port, and a bracket starts an IPv6 host. */
const LOGIN = /(?<=:\\?\/\\?\/)(?:[^\s"/:@[]*:(?!\d+[\\/?#])[^\s"]{0,256}|[^\s"/?#]+)@/g;
/** Connection strings separate their parameters with semicolons. */
const PARAMETER = /(?<=[?&;])([\w.-]+)=[^\s"'&;\\?]+/g;
/** Names that are secret in a URL, though not as a field. */
const SIGNED = /^(key|sig)$|signature$/i;

/** The errors of drivers and HTTP clients quote their URL whole. */
export function hideUrlCredentials(text: string): string {
  return text
    .replace(LOGIN, `${MASK}@`)
    .replace(PARAMETER, (whole, name: string) =>
      SIGNED.test(name) || isSecretField(undefined, name) ? `${name}=${MASK}` : whole,
    );
}
