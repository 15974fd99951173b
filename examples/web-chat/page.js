location.hash ||= Math.random().toString(36).slice(2);
const address = `/chats/${encodeURIComponent(location.hash.slice(1))}`;
const [log, status, form] = ['[role=log]', '[role=status]', 'form'].map((selector) => document.querySelector(selector));
let streams = 0;
let shown = '';

/** What a model wrote goes into the page as text, never as HTML. */
const lineOf = ({ role, text }) => Object.assign(document.createElement('p'), { className: role, textContent: text });

form.addEventListener('submit', async (event) => {
  event.preventDefault();
  const prompt = form.prompt.value;
  const reply = lineOf({ role: 'assistant', text: '' });
  log.append(lineOf({ role: 'user', text: prompt }), reply);
  form.reset();
  streams++;
  try {
    const headers = { 'content-type': 'application/json' };
    const response = await fetch(address, { method: 'POST', headers, body: JSON.stringify({ prompt }) });
    for await (const { type, text } of eventsOf(response)) {
      if (type === 'text') reply.append(text);
      if (type === 'retry') reply.replaceChildren();
    }
  } catch {
    // The server has died. Offer the message again, in case it was not stored.
    form.prompt.value ||= prompt;
  } finally {
    streams--;
    shown = '';
  }
});

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split('\n');
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

// After an approval, any server may write the answer. It is in the store, so any other can show it.
for (;;) {
  const view = await fetch(address)
    .then((response) => response.json())
    .catch(() => undefined);
  if (view && streams === 0 && JSON.stringify(view) !== shown) {
    shown = JSON.stringify(view);
    log.replaceChildren(...view.lines.map(lineOf));
    status.textContent = view.waiting.map((summary) => `Waiting for a supervisor: ${summary}.`).join(' ');
  }
  await new Promise((resolve) => setTimeout(resolve, 500));
}
