// Everything that a key or a button can do, in the groups that the list of shortcuts shows.
//
// A command has a `title`, `keys` and what to `run`. `when` says whether it can be done now, `on`
// whether its button is pressed, and `repeats` whether a held key repeats it. Unless it is
// `always` there, it needs an open run.

import { $ } from "./dom.js";
import { deleteObject, edit, newObject, select, stepHistory } from "./edits.js";
import { openExport } from "./exports.js";
import { abandonGesture } from "./marking.js";
import { isPlannedOn, selectNext, startRename, toggleEnd } from "./objects.js";
import { openPicker } from "./picker.js";
import { hold, seek, seekAmong, setRangeEdge, shuttle, togglePlay } from "./player.js";
import { visitNext } from "./review.js";
import { toggleTheme } from "./status.js";
import { isBusy, isPaused, resultOf, selectedObject, state, update } from "./store.js";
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
  onObject(title, [key], () =>
    seekAmong([...selectedObject().prompts, ...selectedObject().ends], sign),
  );
const toReview = (title, key, sign) =>
  command(title, [key], () => visitNext(sign), { when: () => state.run.review.length });

const isPrompted = (object) => object.prompts.includes(state.frame);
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
    nextReview: toReview("Next span to review", "R", 1),
    previousReview: toReview("Previous span to review", "Shift+R", -1),
    nextPrompt: toPrompt("Next prompt or end", "↓", 1),
    previousPrompt: toPrompt("Previous prompt or end", "↑", -1),
    rangeIn: command("Start a range here", ["I"], () => setRangeEdge("first")),
    rangeOut: command("End the range here", ["O"], () => setRangeEdge("last")),
    clearRange: command(
      "Drop the drag or the range",
      ["Esc"],
      () => abandonGesture() || update({ range: null }),
    ),
    swap: onObject("Swap two identities", ["S"], openSwap, () => state.run.objects.length > 1),
    timelineIn: command("Zoom the timeline in", ["]"], () => zoomTimeline(2), { repeats }),
    timelineOut: command("Zoom the timeline out", ["["], () => zoomTimeline(0.5), { repeats }),
    timelineFit: command("Show the whole timeline", ["\\"], fitTimeline),
  },
  Mark: {
    markTool: tool("Tool: box, or point on the object", "V", "mark"),
    excludeTool: tool("Tool: point not on the object", "X", "exclude"),
    newObject: command("New object", ["N"], newObject),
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
    track: command("Track what is left, or pause", ["Enter"], toggleTracking, { when: isMarked }),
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
  ["Zoom", "Wheel"],
  ["Pan; on the timeline, a range", "Shift+drag"],
];
