// Brings the screen up to the playhead. A picture and its masks are only ever shown together.

import { OfflineError } from "./api.js";
import { $, oneAtATime, toast } from "./dom.js";
import { fetchPicture, fetchResults } from "./frames.js";
import { isBusy, isReady, state, update, watchRun } from "./store.js";
import { neededShrink } from "./viewport.js";

const PATIENCE_MS = 400;

const show = oneAtATime(async () => {
  const { frame, run, shown, task } = state;
  if (!isReady() || !state.view) return;
  const shrink = neededShrink();
  const progress = task?.kind === "tracking" ? task.done : 0;
  const isSame = shown?.frame === frame && shown.revision === run.revision;
  const mayGrow =
    isSame && shown.progress !== progress && shown.results.length < run.objects.length;
  if (isSame && shown.shrink <= shrink && !mayGrow) return update({ frameError: null });

  const slow = setTimeout(() => ($("waiting").hidden = false), PATIENCE_MS);
  try {
    const [picture, answer] = await Promise.all([fetchPicture(frame, shrink), fetchResults(frame)]);
    if (state.run?.key !== run.key) return;
    const results = [...answer.results, ...standIns(frame, answer.awaited)];
    const facts = { frame, picture, shrink, progress, revision: run.revision };
    update({ shown: { ...answer, ...facts, results }, frameError: null });
    readAhead(frame, frame - shown?.frame, shrink);
  } catch (error) {
    update({ playing: 0, frameError: error instanceof OfflineError ? null : error.message });
  } finally {
    clearTimeout(slow);
    $("waiting").hidden = true;
  }
});

/** Until a changed prompt's mask arrives its last one stays, so that nothing flickers. */
function standIns(frame, awaited) {
  if (state.shown?.frame !== frame) return [];
  return state.shown.results.filter((result) => awaited.includes(result.object));
}

function readAhead(frame, step, shrink) {
  const next = frame + step;
  const isStepping = Math.abs(step) === 1 && state.frame === frame && !isBusy("tracking");
  if (isStepping && next >= 0 && next < state.run.count) fetchPicture(next, shrink);
}

const preview = oneAtATime(async () => {
  const { shown } = state;
  if (!shown?.awaited.length || state.model.state !== "ready" || state.playing) return;
  let answer = { awaited: [] };
  try {
    answer = await fetchResults(shown.frame, true);
  } catch (error) {
    toast(error.message, true);
  }
  const now = state.shown;
  if (now?.frame === shown.frame && now.revision === shown.revision) {
    update({ shown: { ...now, ...answer } });
  }
});

export function startShowing() {
  watchRun(["frame", "run", "task", "view", "online", "playing", "following"], show);
  watchRun(["shown", "model", "playing"], preview);
}
