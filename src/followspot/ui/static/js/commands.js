// Everything that a key or a button can do, in the groups that the list of shortcuts shows.
//
// A command has a `title`, `keys` and what to `run`. `when` says whether it can be done now, `on`
// whether its button is pressed, and `repeats` whether a held key repeats it. Its button
// takes a double click as two only if it `repeats` or is `rapid`. Unless it is `always` there, it
// needs an open run.

import { $ } from "./dom.js";
import { deleteObject, edit, newObject, select, stepHistory, stepReading } from "./edits.js";
import { openExport } from "./exports.js";
import { addFinds, canSearch, discardFinds, findAlike } from "./finds.js";
import { abandonGesture } from "./marking.js";
import { openMeasure } from "./measure.js";
import { editedFrames, isPlannedOn, selectNext, startRename, toggleEnd } from "./objects.js";
import { openPicker } from "./picker.js";
import { hold, seek, seekAmong, setRangeEdge, shuttle, togglePlay } from "./player.js";
import { currentSpan, tickCurrent, visitNext, visitPrevious } from "./review.js";
import { toggleTheme } from "./status.js";
import { isBusy, isPaused, openSpans, resultOf, selectedObject, state, update } from "./store.js";
import { openSwap } from "./swap.js";
import { fitTimeline, zoomTimeline } from "./timeline.js";
import { cancel, toggleTracking, track } from "./tracking.js";
import { fit, zoom, zoomTo } from "./viewport.js";

const command = (title, keys, run, more) => ({ title, keys, run, ...more });
const repeats = true;

const stepBy = (title, key, frames) =>
  command(title, [key], () => seek(state.frame + frames), { repeats });
const tool = (title, key, name) =>
  command(title, [key], () => update({ tool: name }), { on: () => state.tool === name });
const toggle = (title, key, name) =>
  command(title, [key], () => update({ [name]: !state[name] }), { on: () => state[name] });

// An edit that is still on its way may be the first mark.
const isMarked = () =>
  state.saving > 0 || state.run.objects.some((object) => object.prompts.length);
const tracking = (title, key, direction) =>
  command(title, [key], () => track(direction), { when: () => isMarked() && !isBusy("tracking") });
const history = (title, keys, step) =>
  command(title, keys, () => stepHistory(step), {
    repeats,
    when: () => state.run[step] || state.saving,
  });
const onObject = (title, keys, run, when = () => true) =>
  command(title, keys, run, { when: () => selectedObject() && when(selectedObject()) });
const toPrompt = (title, key, sign) =>
  onObject(title, [key], () => seekAmong(editedFrames(selectedObject()), sign));
const toReview = (title, key, run) =>
  command(title, [key], run, { when: () => openSpans().length, rapid: true });
const reading = (title, key, step) => ({
  ...onObject(title, [key], () => stepReading(step), (object) => state.saving || isPrompted(object)),
  rapid: true,
});

const isPrompted = (object) => object.prompts.includes(state.frame);
const isSeen = (object) => object && (isPrompted(object) || resultOf(object.name)?.box);
const canEnd = (object) =>
  object.ends.includes(state.frame) || (isPlannedOn(object, state.frame) && !isPrompted(object));

function selectNumbered({ key }) {
  const object = state.run.objects[key - 1];
  if (object) select(object.name);
}

export const GROUPS = {
  Play: {
    play: command("Play or stop", ["Space"], togglePlay),
    reverse: command("Play backwards; again, faster", ["J"], () => shuttle(-1)),
    stop: command("Stop", ["K"], hold),
    shuttle: command("Play forwards; again, faster", ["L"], () => shuttle(1)),
    back: { ...stepBy("One frame back", "←", -1), keys: ["←", ","] },
    step: { ...stepBy("One frame on", "→", 1), keys: ["→", "."] },
    leapBack: stepBy("Ten frames back", "Shift+←", -10),
    leap: stepBy("Ten frames on", "Shift+→", 10),
    first: stepBy("First frame", "Home", -Infinity),
    last: stepBy("Last frame", "End", Infinity),
  },
  Review: {
    nextReview: toReview("The riskiest span still to review", "R", visitNext),
    previousReview: toReview("The span seen before", "Shift+R", visitPrevious),
    tick: command("Tick this span off, or open it again", ["C"], tickCurrent, { when: currentSpan }),
    nextPrompt: toPrompt("Next prompt, end or swap", "↓", 1),
    previousPrompt: toPrompt("Previous prompt, end or swap", "↑", -1),
    rangeIn: command("Start a range here", ["I"], () => setRangeEdge("first")),
    rangeOut: command("End the range here", ["O"], () => setRangeEdge("last")),
    clearRange: command(
      "Drop the drag, the range or the finds",
      ["Esc"],
      () => abandonGesture() || (state.range ? update({ range: null }) : discardFinds()),
    ),
    swap: onObject("Swap two identities", ["S"], openSwap, () => state.run.objects.length > 1),
    timelineIn: command("Zoom the timeline in", ["]"], () => zoomTimeline(2), { repeats }),
    timelineOut: command("Zoom the timeline out", ["["], () => zoomTimeline(0.5), { repeats }),
    timelineFit: command("Show the whole timeline", ["\\"], fitTimeline),
  },
  Mark: {
    markTool: tool("Tool: box, or point on the object", "V", "mark"),
    excludeTool: tool("Tool: point not on the object", "X", "exclude"),
    smaller: reading("A smaller reading of the marks", "<", -1),
    larger: reading("A larger reading of the marks", ">", 1),
    newObject: command("New object", ["N"], newObject),
    findAlike: command("Find more like it on this frame", ["Shift+N"], findAlike, {
      when: () => canSearch() && (state.saving || isSeen(selectedObject())),
    }),
    findWord: command("Find by a word", ["/"], () => $("find-word").select(), { when: canSearch }),
    numbered: command("Select an object", [..."123456789"], selectNumbered, { shownKeys: ["1–9"] }),
    nextObject: onObject("Select the next object", ["Shift+↓"], () => selectNext(1)),
    previousObject: onObject("Select the previous object", ["Shift+↑"], () => selectNext(-1)),
    rename: onObject("Rename it", ["F2"], startRename),
    end: onObject("End it here, or undo that", ["E"], toggleEnd, canEnd),
    removePrompt: onObject(
      "Remove its prompt here",
      ["Delete"],
      () => edit({ kind: "remove prompt", frame: state.frame }),
      isPrompted,
    ),
    deleteObject: onObject("Delete the object", ["Shift+Delete"], deleteObject),
    undo: history("Undo", ["Ctrl+Z"], "undo"),
    redo: { ...history("Redo", ["Ctrl+Shift+Z", "Ctrl+Y"], "redo"), shownKeys: ["Ctrl+Shift+Z"] },
  },
  Track: {
    track: command(
      "Track what is left, or pause; with finds, add them",
      ["Enter"],
      () => (state.run.finds && !isBusy("tracking") ? addFinds() : toggleTracking()),
      { when: () => isMarked() || state.run.finds },
    ),
    trackForward: tracking("Track forwards", "T", "forward"),
    trackBackward: tracking("Track backwards", "Shift+T", "backward"),
    trackBoth: tracking("Track both ways", "B", "both"),
    cancel: command("Cancel tracking", ["Shift+Enter"], cancel, {
      when: () => isBusy("tracking") || isPaused(),
    }),
    follow: command(
      "Go along with the tracker",
      ["G"],
      () => update({ following: true, playing: 0 }),
      {
        when: () => isBusy("tracking"),
      },
    ),
  },
  View: {
    zoomIn: command("Zoom in", ["+", "="], () => zoom(1.5), { repeats, shownKeys: ["+"] }),
    zoomOut: command("Zoom out", ["-"], () => zoom(1 / 1.5), { repeats }),
    fit: command("Show the whole picture", ["F"], fit),
    zoomToObject: onObject(
      "Zoom to the object",
      ["Z"],
      () => zoomTo(resultOf(state.selected).box),
      () => resultOf(state.selected)?.box,
    ),
    panTool: tool("Tool: pan", "H", "pan"),
    masks: toggle("Show masks", "M", "masks"),
    workings: toggle("Show the focus window and memories", "W", "workings"),
  },
  Page: {
    open: command("Open", ["Ctrl+O"], openPicker, { always: true, when: () => state.root }),
    measure: command("Scale, zones and measurements", ["A"], openMeasure),
    export: command("Export", ["Ctrl+E"], openExport, { when: isMarked }),
    theme: command("Light or dark", ["D"], toggleTheme, { always: true }),
    shortcuts: command("Keyboard and mouse", ["?"], () => $("shortcuts").showModal(), {
      always: true,
    }),
  },
};

export const MOUSE = [
  ["A box around the object", "Drag"],
  ["Add a point, or remove one", "Click"],
  ["A point not on the object", "Right-click", "Alt+click"],
  ["Zoom", "Wheel", "Pinch"],
  ["Pan; on the timeline, a range", "Shift+drag"],
];
