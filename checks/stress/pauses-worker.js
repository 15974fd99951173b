// One server of the stress run for pauses. It follows the record, and also resumes chats at random, as a page would.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { getStoredConversation } from 'toolcrib';
import { openSupportDesk } from './support-desk.js';

const settings = JSON.parse(process.argv[2]);
const { toolbox, caller, run } = openSupportDesk(settings);
process.on('disconnect', () => process.exit());
process.send('ready');

// Failures are expected while the database is down.
const onError = () => {};
const hear = ({ seq }) => appendFileSync(join(settings.folder, 'heard'), `${seq} ${process.pid}\n`);
const approve = ({ approvalId }) => toolbox.approvals.approve(approvalId, { by: { id: 'sue' } });
toolbox.follow('log', hear, { onError });
toolbox.follow('resume', ({ conversationId }) => run(conversationId), { onError, filter: { kind: 'decision' } });

async function visit(conversationId) {
  const isNew = !(await getStoredConversation({ toolbox, conversationId, caller }));
  const { pending } = await run(conversationId, isNew ? conversationId : undefined);
  await Promise.all(pending.map(approve));
}

// Most visits go to the newest chats, so that servers meet on them.
for (;;) {
  const age = Math.random() < 0.7 ? Math.random() * 3 : Math.random() * settings.open;
  visit(`chat-${Math.max(0, settings.open - 1 - Math.floor(age))}`).catch(onError);
  await setTimeout(40);
}
