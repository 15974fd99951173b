import type { Api } from '../../../dialect/entry.ts';
import type { Comparison } from '../../comparison.ts';
import { Badge, Panel } from '../parts.tsx';
import type { Answer } from '../server.ts';
import { API_NAMES, number } from '../words.ts';

/** A note names this many of the places that it concerns. The marks show them all. */
const NAMED_PLACES = 6;

export function SideBySide({ tool, api, onChoose }: { tool: Answer<'tool'>; api: Api; onChoose(api: Api): void }) {
  const { comparison, costs } = tool;
  const { written, sent, strict, notes, tooMany } = comparison;
  return (
    <Panel title="What the model is told" aside={<p class="faint">Token counts are estimates</p>}>
      {tool.deferred && (
        <p class="notice info">
          This tool is deferred: a model finds it by search, and reads it as the author wrote it. The forms below are
          what it would be sent if the tool were always loaded.
        </p>
      )}
      <div class="choices" role="radiogroup" aria-label="API">
        {costs.map(({ api: each, tokens }) => (
          <label key={each}>
            <input
              type="radio"
              name="api"
              class="visually-hidden"
              checked={each === api}
              onChange={() => onChoose(each)}
            />
            {API_NAMES[each]}
            <small>{tokens === undefined ? 'not sent' : `${number(tokens)} tokens`}</small>
          </label>
        ))}
      </div>
      {tooMany && (
        <p class="notice bad">
          {API_NAMES[comparison.api]} takes at most {number(tooMany.max)} tools in a request, and this toolbox offers{' '}
          {number(tooMany.tools)}, so none of them can be sent. Offer fewer, or create the toolbox with{' '}
          <code>deferred: true</code>.
        </p>
      )}
      <div class="columns">
        <figure class="written">
          <figcaption>What the author wrote</figcaption>
          <Listing label="What the author wrote" lines={written} />
        </figure>
        <figure class="sent">
          <figcaption>
            What {API_NAMES[comparison.api]} {tooMany ? 'would be sent in a smaller toolbox' : 'is sent'}{' '}
            {sent.length > 0 && !tooMany && (
              <Badge tone={strict ? 'good' : 'plain'}>{strict ? 'Strict' : 'Not strict'}</Badge>
            )}
          </figcaption>
          {sent.length > 0 ? (
            <Listing label="What the API is sent" lines={sent} />
          ) : (
            <p class="notice wait">Nothing: the tool is set aside for this API.</p>
          )}
        </figure>
      </div>
      {notes.length === 0 && <p class="faint">Nothing had to be rewritten for this API.</p>}
      <ol class="notes">
        {notes.map(({ message, places }, i) => (
          <li key={message}>
            <span class="note-mark">{i + 1}</span>
            <p>
              {message}{' '}
              <span class="faint">
                {places.length > 0 && `In ${places.slice(0, NAMED_PLACES).join(', ')}`}
                {places.length > NAMED_PLACES && ` and ${number(places.length - NAMED_PLACES)} more`}
              </span>
            </p>
          </li>
        ))}
      </ol>
    </Panel>
  );
}

function Listing({ label, lines }: { label: string; lines: Comparison['written'] }) {
  return (
    <section class="listing" aria-label={label}>
      {lines.map(({ depth, text, changed, marks }, i) => (
        <div key={i} class={changed ? 'changed' : undefined} style={{ '--depth': depth }}>
          {text}
          {marks?.map((mark) => (
            <span key={mark} class="note-mark">
              {mark}
            </span>
          ))}
        </div>
      ))}
    </section>
  );
}
