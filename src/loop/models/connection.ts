import { type Variables, variable } from './environment.ts';

export interface ConnectionOptions {
  /**
   * Replaces the vendor's environment variable.
   *
   * That variable is sent only to the server that it is meant for.
   */
  apiKey?: string;
  /**
   * Names another server.
   *
   * By default it comes from the vendor's environment variable, or else is the vendor's own.
   */
  baseURL?: string;
  /**
   * Replaces the global `fetch`.
   *
   * Redirects are not followed.
   *
   * With your own, an `idleTimeout` above five minutes doesn't lift Node's limit of that length.
   */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** Adds headers to every request. */
  headers?: Record<string, string>;
}

export interface Vendor {
  baseURL: string;
  variables: Variables;
  headers(apiKey: string | undefined): Record<string, string>;
}

export interface Connection {
  base: URL;
  headers: Record<string, string>;
  /** The values that no error may show. */
  keys: string[];
}

function baseOf(text: string, source: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new TypeError(
    `${source} must start with http:// or https://, and hold no credentials. Pass those as apiKey or headers.`,
  );
}

const originOf = (text: string | undefined) => (text && URL.canParse(text) ? new URL(text).origin : undefined);

/** Where a model's requests go, and with which headers. Options come before the environment. */
export function connectionOf(vendor: Vendor, options: ConnectionOptions): Connection {
  const { variables } = vendor;
  const named = variable(variables.baseURL);
  const gateway = named && (variables.asURL?.(named) ?? named);
  const base =
    options.baseURL === undefined
      ? baseOf(gateway ?? vendor.baseURL, variables.baseURL)
      : baseOf(options.baseURL, 'baseURL');
  const isVendor = base.origin === originOf(variables.keyOrigin ?? vendor.baseURL);
  const isLocal = ['localhost', '127.0.0.1', '[::1]'].includes(base.hostname);
  const getsSecrets = isVendor || (!variables.keyOrigin && (isLocal || base.origin === originOf(gateway)));

  const apiKey = (options.apiKey ?? (getsSecrets ? variables.keys.map(variable).find(Boolean) : ''))?.trim();
  const inherited = getsSecrets ? variables.headers?.(options.apiKey !== undefined) : undefined;
  if (!apiKey && !inherited?.authorization && isVendor && !options.fetch && !options.headers) {
    throw new TypeError(`There is no API key. Set ${variables.keys[0]}, or pass apiKey.`);
  }
  if (apiKey && /[^ -~]/.test(apiKey))
    throw new TypeError('The API key holds a character that no key has. Copy it again.');

  const headers: Record<string, string> = { 'content-type': 'application/json' };
  for (const [name, value] of [inherited, vendor.headers(apiKey), options.headers].flatMap((set) =>
    Object.entries(set ?? {}),
  )) {
    if (value !== undefined) headers[name.toLowerCase()] = value;
  }
  const keys = Object.entries(headers).flatMap(
    ([name, value]) => (/key|auth|token|secret/.test(name) && value.replace(/^Bearer /, '').trim()) || [],
  );
  return { base, headers, keys };
}

interface Dispatcher {
  dispatch(options: object, handler: object): boolean;
}

/**
 * Fields of a request that lift the limit of five minutes which the `fetch` of Node and of Bun puts on a silent server.
 * The request still goes through the process's own dispatcher, which may be a proxy.
 */
export const WITHOUT_FETCH_TIMEOUT = {
  timeout: false,
  dispatcher: {
    dispatch(options: object, handler: object) {
      const versions = 'onRequestStart' in handler ? [2, 1] : [1];
      const [global]: Dispatcher[] = versions.flatMap(
        (version) => Reflect.get(globalThis, Symbol.for(`undici.globalDispatcher.${version}`)) ?? [],
      );
      return global?.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler);
    },
  },
};
