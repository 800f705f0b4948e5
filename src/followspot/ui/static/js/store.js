// Everything that the page shows comes from this one object.

export const state = {
  // From the server
  root: null,
  run: undefined, // null once it is known that nothing is open
  task: null,
  paused: null, // the tracking that Resume goes on with
  model: null,
  reading: false, // the timeline's data is still being read
  trouble: null,
  lost: null, // what has been moved since the run was opened
  online: true,

  // This tab's own
  times: null, // seconds, by frame
  frame: 0, // where the playhead is
  shown: null, // the frame on the screen, which may lag: { frame, picture, results, prompts, ... }
  frameError: null,
  selected: null, // an object's name
  drafts: [], // marks that are drawn before the server has them
  saving: 0,
  ticks: {}, // by a find's position, where a person has said yes or no to it
  pointedFind: null, // the position of the one under the pointer
  tool: "mark",
  playing: 0, // a speed; negative is backwards
  following: false, // the playhead goes with the tracker
  range: null, // { first, last }, both included
  masks: true,
  workings: false,
  view: null, // the zoom and pan of the picture
  span: null, // { start, stop }: the frames that the timeline shows
  awaitedExport: null, // the id of the task whose file this tab is to download
  theme: null,
};

const watchers = [];
let changed = new Set();

/** Watchers hear of all the changes of one turn together. */
export function update(changes) {
  for (const [key, value] of Object.entries(changes)) {
    if (state[key] === value) continue;
    if (!changed.size) queueMicrotask(notify);
    state[key] = value;
    changed.add(key);
  }
}

export function watch(keys, action) {
  watchers.push({ keys, action });
}

/** As `watch`, but only while a run is open and ready to be shown. */
export function watchRun(keys, action) {
  watch(["times", ...keys], () => isReady() && action());
}

function notify() {
  const keys = changed;
  changed = new Set();
  for (const watcher of watchers) {
    if (watcher.keys.some((key) => keys.has(key))) watcher.action();
  }
}

export const isReady = () => Boolean(state.run && state.times);
export const isBusy = (kind) =>
  state.online && state.task?.kind === kind && ["running", "stopping"].includes(state.task.state);
export const isPaused = () => Boolean(state.paused) && state.run.left > 0;
export const openSpans = () => state.run.review.filter((span) => !span.checked);
export const isTicked = (find, k) => state.ticks[k] ?? find.sure;
export const findsInView = () =>
  state.run.finds && state.run.finds.frame === state.shown?.frame ? state.run.finds.found : [];
export const objectNamed = (name) => state.run?.objects.find((object) => object.name === name);
export const selectedObject = () => objectNamed(state.selected);
export const resultOf = (name) => state.shown?.results.find((result) => result.object === name);
