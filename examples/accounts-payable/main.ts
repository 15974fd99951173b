import { ask } from './ask.ts';
import toolbox, { caller } from './toolcrib.config.ts';

await ask(toolbox, caller);
