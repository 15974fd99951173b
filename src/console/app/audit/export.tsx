import { download, Problem, Progress } from '../parts.tsx';
import { useTask } from '../requests.ts';
import { send } from '../server.ts';
import type { Filter } from './filter.ts';

/** `filter` gives what the page's filters say at the click, or throws to say what is wrong with them. */
export function Export({ filter }: { filter(): Filter }) {
  const task = useTask();
  const save = (format: 'csv' | 'jsonl', words: string) =>
    task.run(`Exporting ${words}…`, async (signal) => {
      const response = await send('export', { ...filter(), format }, signal);
      // The file is saved only once it is whole: an export that broke off must not pass for the record.
      const content = await response.blob().catch(() => {
        throw new Error(
          'The export broke off, and nothing was saved. Narrow the filters, or use toolcrib audit export.',
        );
      });
      download(`audit.${format}`, content);
    });
  return (
    <>
      <div class="row">
        <Progress>{task.doing}</Progress>
        <button type="button" onClick={() => save('csv', 'CSV')}>
          Export CSV
        </button>
        <button type="button" onClick={() => save('jsonl', 'JSON Lines')}>
          Export JSON Lines
        </button>
      </div>
      <Problem>{task.error}</Problem>
    </>
  );
}
