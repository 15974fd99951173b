// Followers and stored conversations in real processes, which are killed at random.
import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { getStoredConversation } from 'toolcrib';
import { openSupportDesk, STEPS } from './support-desk.js';

const [CHATS, SERVERS] = [60, 3];
const KILLS = Number(process.env.KILLS ?? 100);

/** `processes` starts and kills workers, and reads the files that they write. */
export const pausesWith = ({ startWorker, kill, linesOf }) =>
  async function pauses(database, crashServer) {
    const { folder } = database;
    const settings = { ...database, chats: CHATS };
    let started = 0;
    const killInTurn = async () => {
      while (started < KILLS) {
        const number = ++started;
        const server = await startWorker(
          { ...settings, open: Math.ceil((CHATS * number) / KILLS) },
          'pauses-worker.js',
        );
        await setTimeout(200 + Math.random() * 2500);
        if (number === Math.ceil(KILLS / 2)) await crashServer?.();
        await kill(server);
      }
    };
    await Promise.all(Array.from({ length: SERVERS }, killInTurn));

    // One server is left alone, and must bring every chat to its end.
    const last = await startWorker({ ...settings, open: CHATS }, 'pauses-worker.js');
    const desk = openSupportDesk(settings);
    const ids = Array.from({ length: CHATS }, (_, i) => `chat-${i}`);
    const read = (conversationId) =>
      getStoredConversation({ toolbox: desk.toolbox, conversationId, caller: desk.caller });
    const isIdle = async () =>
      (await Promise.all(ids.map(read))).every((chat) => chat?.ending?.status === 'done' && !chat.kept) &&
      (await desk.toolbox.followers.list()).every(({ lag }) => lag === 0);
    for (let seconds = 0; !(await isIdle()); seconds++) {
      assert(seconds < 300, 'A chat never came to its end.');
      await setTimeout(1000);
    }
    await kill(last);

    // Each write names the turn of the model that made it. One that is not in the stored history ran on a fork.
    const ledger = linesOf(folder, 'ledger');
    const histories = JSON.stringify(await Promise.all(ids.map(read)));
    const steps = ledger.map((line) => line.split(' ', 2).join(' '));
    assert.equal(new Set(steps).size, steps.length, 'A chat made one of its writes twice.');
    assert.deepEqual(
      ledger.filter((line) => !histories.includes(line)),
      [],
      'A write ran on a fork of its chat.',
    );
    const interrupted = (await desk.toolbox.interrupted.list()).length;
    assert(ledger.length + interrupted >= CHATS * STEPS.length, 'A write was lost.');

    const chain = await desk.toolbox.audit.verify();
    assert(chain.ok, chain.problem);
    const heard = linesOf(folder, 'heard').map((line) => line.split(' ').map(Number));
    let highest = 0;
    for (const [seq] of heard) {
      assert(seq <= highest + 1, `The follower missed record ${highest + 1}.`);
      highest = Math.max(highest, seq);
    }
    assert.equal(highest, chain.records, 'The follower missed the last records.');
    const leaders = new Set(heard.map(([, pid]) => pid)).size;
    assert(leaders > 1, 'No follower took over from another, so this run shows nothing.');
    await desk.close();
    const events = `${KILLS} kills${crashServer ? ' and a crash of the server' : ''}`;
    return `${events}: ${CHATS} stored chats ended, none forked, with ${ledger.length} writes and ${interrupted} interrupted; ${leaders} followers in turn heard all ${highest} records, ${heard.length - highest} of them again`;
  };
