import { fork } from 'node:child_process';
import { resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const APIS = { Anthropic: 'anthropic', Responses: 'openai-responses', Chat: 'openai-chat' };

/** The build of toolcrib in `folder`, as a contender on each of three APIs. */
export const contendersOf = (build, folder) =>
  Object.entries(APIS).map(([label, api]) => ({
    name: `${build}, ${label}`,
    file: 'toolcrib',
    api,
    build,
    dist: resolve(folder, 'dist'),
  }));

/**
 * Each file in contenders/ exports `prepare(work)`, which gives a function from a prompt to the final text. One whose
 * library has approvals also exports `pause(work, prompt)`, which approves a call and gives a function that resumes.
 */
export const CONTENDERS = [
  ...contendersOf('toolcrib', fileURLToPath(new URL('..', import.meta.url))),
  { name: 'AI SDK', file: 'ai-sdk', api: 'anthropic' },
  { name: 'OpenAI Agents', file: 'openai-agents', api: 'openai-responses' },
  { name: 'LangChain', file: 'langchain', api: 'openai-chat', validates: true },
  { name: 'toolRunner', file: 'anthropic-runner', api: 'anthropic' },
  { name: 'runTools', file: 'openai-runner', api: 'openai-chat' },
];

/**
 * Starts a process for one contender, since a library can slow the others in its process: LangChain's
 * AsyncLocalStorage taxes every promise. It gets no environment, so it has no key and no tracing is switched on.
 */
export function startWorker(contender) {
  const child = fork(new URL('worker.js', import.meta.url), [JSON.stringify(contender)], {
    env: { NODE_ENV: 'production', TOOLCRIB_DIST: contender.dist && pathToFileURL(contender.dist).href },
    // V8 shrinks the heap of a process that waits, which would slow the contenders that warm up first.
    execArgv: [...process.execArgv, '--expose-gc', '--no-memory-reducer'],
  });
  return {
    /** Runs one of the worker's jobs. */
    ask: (job, options) =>
      new Promise((resolve, reject) => {
        const failed = () => reject(new Error(`${contender.name} failed in "${job}".`));
        child.once('exit', failed).once('message', ({ answer }) => {
          child.off('exit', failed);
          resolve(answer);
        });
        child.send({ job, options });
      }),
    stop: () => child.connected && child.disconnect(),
  };
}

export async function askNewWorker(contender, job, options) {
  const worker = startWorker(contender);
  try {
    return await worker.ask(job, options);
  } finally {
    worker.stop();
  }
}
