/** The environment variables that a vendor's own SDK reads. */
export interface Variables {
  /** The first that is set counts. */
  keys: string[];
  baseURL: string;
  /** Reads a value that may be less than a URL. */
  asURL?(value: string): string;
  /** Where the key belongs, if not to the default server. */
  keyOrigin?: string;
  /** Headers that go with the key. `hasOwnKey` tells whether the program passed one itself. */
  headers?(hasOwnKey: boolean): Record<string, string | undefined>;
}

export const variable = (name: string): string | undefined => globalThis.process?.env[name]?.trim() || undefined;

/** One `Name: value` in each line. */
function headerLines(name: string): Record<string, string> {
  const lines = (variable(name) ?? '').matchAll(/^([^:\n]+):(.*)$/gm);
  return Object.fromEntries(Array.from(lines, ([, header = '', value = '']) => [header.trim(), value.trim()]));
}

export const ANTHROPIC_VARIABLES: Variables = {
  keys: ['ANTHROPIC_API_KEY'],
  baseURL: 'ANTHROPIC_BASE_URL',
  headers(hasOwnKey) {
    const token = hasOwnKey ? undefined : variable('ANTHROPIC_AUTH_TOKEN');
    return { authorization: token && `Bearer ${token}`, ...headerLines('ANTHROPIC_CUSTOM_HEADERS') };
  },
};

export const OPENAI_VARIABLES: Variables = {
  keys: ['OPENAI_API_KEY'],
  baseURL: 'OPENAI_BASE_URL',
  headers: () => ({
    'openai-organization': variable('OPENAI_ORG_ID'),
    'openai-project': variable('OPENAI_PROJECT_ID'),
    ...headerLines('OPENAI_CUSTOM_HEADERS'),
  }),
};

// GOOGLE_API_KEY comes second, since it often holds the key of another Google service.
export const GEMINI_VARIABLES: Variables = {
  keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
  baseURL: 'GOOGLE_GEMINI_BASE_URL',
};

export const OLLAMA_VARIABLES: Variables = {
  keys: ['OLLAMA_API_KEY'],
  keyOrigin: 'https://ollama.com',
  baseURL: 'OLLAMA_HOST',
  // The server reads it too, as the address to listen on: `0.0.0.0`, `:11434` or `host:port`.
  asURL(value) {
    const url = value.includes('://') ? value : `http://${value.replace(/^([^/]*?)(:\d+)?(?=\/|$)/, withDefaults)}`;
    return url.replace('//0.0.0.0', '//127.0.0.1');
  },
};

const withDefaults = (_: string, host: string, port = ':11434') => (host || '127.0.0.1') + port;
