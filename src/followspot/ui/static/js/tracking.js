// Starting, pausing and cancelling, and how far tracking has come.

import { $, setIcon, setText, toast } from "./dom.js";
import { send } from "./edits.js";
import { clock, counted, whole } from "./format.js";
import { isBusy, isPaused, openSpans, state, update, watchRun } from "./store.js";

let watched = null; // the id of the task whose end this tab should announce

/** With no direction, whatever is still to be tracked. */
export async function track(direction = null) {
  const { frame } = state;
  update({ playing: 0, following: false });
  if (!(await send("track", { direction, frame }))) return;
  watched = state.task?.id;
  update({ following: state.frame === frame });
  announce();
}

export function toggleTracking() {
  if (isBusy("tracking")) send("halt", { how: "paused" });
  else track();
}

export const cancel = () => send("halt", { how: "cancelled" });

function announce() {
  const { task } = state;
  if (isBusy("tracking")) watched = task.id;
  if (!task || task.id !== watched || isBusy("tracking")) return;
  watched = null;
  if (task.state !== "done") return;
  const open = openSpans().length;
  const flagged = open ? ` ${counted(open, "span")} to review: press R.` : "";
  toast(
    task.done
      ? `Tracked ${counted(task.done, "frame")}.${flagged}`
      : "Nothing is left to track that way.",
  );
}

function progressText({ state: stage, done, total, rate }) {
  if (stage === "stopping") return "Stopping…";
  if (stage === "paused") return `Paused · ${whole(done)} of ${counted(total, "frame")}`;
  if (state.model.state === "loading") return "Waiting for the model…";
  if (!rate) return "Starting…";
  if (done >= total) return "Finishing…";
  const left = clock(Math.ceil((total - done) / rate));
  return `${whole(done)} of ${whole(total)} · ${rate.toFixed(1)} frames/s · ${left} left`;
}

function showTracking() {
  const { task, run } = state;
  const isUnderWay = isBusy("tracking") || (state.online && isPaused());
  $("track-idle").hidden = isUnderWay;
  $("track-busy").hidden = !isUnderWay;
  if (isUnderWay) {
    const shown = isPaused() ? state.paused : task;
    $("track-progress").value = shown.done / (shown.total || 1);
    setText("track-status", progressText(shown));
    setText("pause-label", isPaused() ? "Resume" : "Pause");
    setIcon($("pause"), isPaused() ? "play" : "pause");
    return;
  }
  const isMarked = run.objects.some((object) => object.prompts.length);
  const left = run.left ? `${counted(run.left, "frame")} to track` : isMarked ? "Up to date" : "";
  setText("track-status", state.online ? left : "");
  const ways = new Set(
    run.objects.flatMap((object) => object.pending.map((part) => part.direction)),
  );
  const [backward, both, forward] = $("track-idle").children;
  backward.classList.toggle("primary", ways.size === 1 && ways.has("backward"));
  both.classList.toggle("primary", ways.size === 2);
  forward.classList.toggle("primary", ways.size === 1 && ways.has("forward"));
}

export function startTracking() {
  watchRun(["task", "paused", "run", "model", "online"], showTracking);
  watchRun(["task"], announce);
}
