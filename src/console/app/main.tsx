import { render } from 'preact';
import { takeToken } from './server.ts';
import { Shell } from './shell.tsx';
import { revealHiddenCharacters } from './visible.tsx';

takeToken();
// The address of a console that was started again differs only in its fragment, which loads nothing by itself.
addEventListener('hashchange', () => takeToken() && location.reload());
revealHiddenCharacters();
render(<Shell />, document.body);
