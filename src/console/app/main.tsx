import { render } from 'preact';
import { guardClicks } from './click-guard.ts';
import { startRouting } from './route.ts';
import { Shell } from './shell.tsx';
import { restoreWantedView, takeToken } from './sign-in.ts';
import { revealHiddenCharacters } from './visible.tsx';

takeToken();
// The address of a console that was started again differs only in its fragment, which loads nothing by itself.
addEventListener('hashchange', () => takeToken() && location.reload());
restoreWantedView();
startRouting();
revealHiddenCharacters();
guardClicks();
render(<Shell />, document.body);
