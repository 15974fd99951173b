/** The pages in `docs/` that errors name. */
export type Page =
  | 'approvals'
  | 'audit'
  | 'cli'
  | 'compiler'
  | 'console'
  | 'frameworks'
  | 'keys'
  | 'loop'
  | 'mcp-consume'
  | 'mcp-gateway'
  | 'mcp-serve'
  | 'models'
  | 'openapi'
  | 'pauses'
  | 'policy'
  | 'provenance'
  | 'reference/cli'
  | 'reference/files'
  | 'reference/toolcrib'
  | 'review'
  | 'rules'
  | 'search'
  | 'secrets'
  | 'stores'
  | 'testing'
  | 'tools';

const SEE = 'See node_modules/toolcrib/docs/';

/** The package ships its manual, and terminals and editors open a path like this one. */
export const helpLine = (page: Page) => `${SEE}${page}.md`;

/** Ends an error's message with the page that helps, unless code nearer to the fault has named one. */
export function addHelp<Thrown>(error: Thrown, page: Page): Thrown {
  if (!(error instanceof Error) || !error.message || error.message.includes(SEE)) return error;
  const { message, stack } = error;
  const helped = `${message}\n${helpLine(page)}`;
  // Node prints the stack of an uncaught error, and that has its own copy of the message.
  if (Reflect.set(error, 'message', helped)) error.stack = stack?.replace(message, () => helped);
  return error;
}

/** The same where things can also fail through no fault of the developer's. Misuse is thrown as a `TypeError`. */
export const addHelpOnMisuse = (error: unknown, page: Page) =>
  error instanceof TypeError ? addHelp(error, page) : error;

/** For a message or a stack that is kept, or shown to someone other than the developer. */
export const withoutHelp = (text: string) => text.replace(new RegExp(`\n${SEE}.*`, 'g'), '');

/** Does the work of a public function that sets something up. Whatever it throws or rejects with names the page. */
export function withHelp<Result>(page: Page, work: () => Result): Result {
  return onError(work, (error) => addHelp(error, page));
}

/** The same for work of which only the misuse is to name a page. */
export function withHelpOnMisuse<Result>(page: Page, work: () => Result): Result {
  return onError(work, (error) => addHelpOnMisuse(error, page));
}

/** Applies `withHelpOnMisuse` to each method of an object. */
export function methodsWithHelp<Methods extends object>(page: Page, methods: Methods): Methods {
  const wrap = (member: unknown) =>
    typeof member === 'function' ? (...args: unknown[]) => withHelpOnMisuse(page, () => member(...args)) : member;
  return Object.fromEntries(Object.entries(methods).map(([name, member]) => [name, wrap(member)])) as Methods;
}

function onError<Result>(work: () => Result, change: (error: unknown) => unknown): Result {
  try {
    const result = work();
    return (result instanceof Promise ? result.catch((error) => Promise.reject(change(error))) : result) as Result;
  } catch (error) {
    throw change(error);
  }
}
