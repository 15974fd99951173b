// One process of a stress run. It says 'ready', and begins when it is told what to do.
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { openBank } from './bank.js';

const settings = JSON.parse(process.argv[2]);
const bank = openBank(settings);
process.on('disconnect', () => process.exit());
process.send('ready');
const [{ keys, erase }] = await once(process, 'message');

if (keys) {
  // Every process takes the keys in the same order, so that they meet on each.
  const texts = [];
  const queue = keys.entries();
  const resume = async () => {
    for (const [i, key] of queue) texts[i] = (await bank.transfer(key)).text;
  };
  await Promise.all(Array.from({ length: 16 }, resume));
  process.send(texts);
} else if (erase) {
  // An erasure fails while the server is down, and the next takes over.
  for (;;)
    await bank
      .eraseGuest()
      .catch(() => {})
      .then(() => setTimeout(100));
} else {
  // Keys come from the last two seconds of the clock, so processes repeat each other's, also those of the dead.
  setInterval(async () => {
    const age = Math.random() < 0.5 ? 0 : Math.random() * 2000;
    const key = `k${Math.floor((Date.now() - age) / 4)}`;
    if (key.endsWith('0')) bank.transferForGuest(key);
    const { status } = await bank.transfer(key);
    if (status === 'ok') appendFileSync(join(settings.folder, 'answers'), `${key} ${process.pid}\n`);
  }, 4);
}
