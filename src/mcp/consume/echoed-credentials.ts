import { isSecretField } from '../../gate/secrets/fields.ts';
import { hiderOf } from '../../gate/secrets/secrets.ts';

/** A shorter value could be an ordinary word of a result. */
const MIN_LENGTH = 16;

/** Takes the credentials of a request out of its answer. Servers echo them, as in "Invalid refresh token: ...". */
export function credentialHider(url: string | URL, init: RequestInit | undefined): (text: string) => string {
  const form = init?.body instanceof URLSearchParams ? init.body : [];
  const credentials = [...new Headers(init?.headers), ...new URL(url).searchParams, ...form]
    // The scheme before a token, such as `Bearer`, is no part of it.
    .flatMap(([name, value]) => (isSecretField(undefined, name) ? value.slice(value.lastIndexOf(' ') + 1) : []))
    .filter((credential) => credential.length >= MIN_LENGTH);
  return hiderOf(credentials);
}
