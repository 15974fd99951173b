import { runLoop } from 'toolcrib';
import { chooseModel, exitOnFailure, showResult, trace } from '../demo.ts';
import toolbox from './toolcrib.config.ts';

const prompt = 'Where is order A-1042, how is the weather in Lisbon, and who is our active contact at Tejo Bikes?';

const model = await chooseModel(prompt, [
  {
    calls: [
      { name: 'get_order', arguments: { orderId: 'A-1042' } },
      { name: 'get_weather', arguments: { city: 'Lisbon' } },
      // Out of range: the gate refuses it and says why, and the handler never sees it.
      { name: 'search_contacts', arguments: { query: 'Tejo', status: 'active', limit: 100 } },
    ],
  },
  { calls: [{ name: 'search_contacts', arguments: { query: 'Tejo', status: 'active', limit: 50 } }] },
  'A-1042 has shipped to Lisbon, where it is sunny and 24 °C. Your contact at Tejo Bikes is Ines Duarte.',
]);

await showResult(
  await runLoop({ model, toolbox, caller: { id: 'user-7' }, prompt, onEvent: trace }).catch(exitOnFailure),
  toolbox,
);
