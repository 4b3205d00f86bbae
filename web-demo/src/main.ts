import { startInspector } from './inspect/panel.ts';
import { startRace } from './race/panel.ts';
import { startSearch } from './search/panel.ts';
import { startVision } from './vision/panel.ts';

// A file dropped beside its target would otherwise replace the page.
for (const type of ['dragover', 'drop']) addEventListener(type, (event) => event.preventDefault());

startVision();
startSearch();
const race = startRace();
startInspector(race.offerVisitorsModel);
