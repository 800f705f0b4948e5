// Keeps this tab up with the server, which alone holds the run.

import { OfflineError, get, getJson, inRun } from "./api.js";
import { clamp } from "./format.js";
import { frameCost } from "./frames.js";
import { isBusy, state, update, watch, watchRun } from "./store.js";

const IDLE_MS = 1000;
const REMEMBERED = ["frame", "selected", "workings", "following", "range", "awaitedExport"];
let stamp = -1;
let timer;

export async function refresh() {
  try {
    const answer = await getJson("state", { known: state.run?.revision ?? "" });
    if (answer.stamp > stamp) accept(answer);
    if (state.run && !state.times) await loadTimes(state.run);
  } catch (error) {
    update(error instanceof OfflineError ? { online: false } : { trouble: error.message });
  }
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(refresh, pause());
}

function accept({ stamp: latest, run = state.run, root, task, paused, model, reading, trouble, lost }) {
  stamp = latest;
  if (run?.key !== state.run?.key) update(openingState(run));
  for (const [key, value] of Object.entries({ task, paused, model })) {
    if (JSON.stringify(value) !== JSON.stringify(state[key])) update({ [key]: value });
  }
  update({ run, root, reading, trouble, lost, online: true });
}

/** Where this tab was in the run before a reload; or else the run's first prompt. */
function openingState(run) {
  const blank = { times: null, shown: null, view: null, drafts: [], playing: 0, range: null };
  if (!run) return blank;
  const [first] = run.objects;
  const start = { frame: first?.prompts[0] ?? run.start, selected: first?.name ?? null };
  const remembered = JSON.parse(sessionStorage.getItem(run.key));
  return {
    ...blank,
    ...start,
    following: false,
    span: { start: 0, stop: run.count },
    ...remembered,
  };
}

async function loadTimes({ key }) {
  const times = new Float64Array(await (await get(inRun("times"))).arrayBuffer());
  if (state.run?.key === key) update({ times });
}

function pause() {
  if (!state.online) return 3 * IDLE_MS;
  // Showing a frame takes processor time from the tracker, so costly ones are shown less often.
  if (isBusy("tracking")) return clamp(8 * frameCost(), 100, 500);
  const isAwaited =
    isBusy("export") || isBusy("search") || state.reading || state.model?.state === "loading";
  return isAwaited ? 250 : IDLE_MS;
}

export function startSync() {
  watchRun(REMEMBERED, () => {
    const values = Object.fromEntries(REMEMBERED.map((key) => [key, state[key]]));
    sessionStorage.setItem(state.run.key, JSON.stringify(values));
  });
  watch(["online"], () => update({ playing: 0 }));
  document.addEventListener("visibilitychange", refresh);
  refresh();
}
