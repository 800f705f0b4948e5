// The frames that the tracker remembered for the selected object, as small pictures.

import { $, element, oneAtATime, whenChanged } from "./dom.js";
import { fetchPicture, fetchResults } from "./frames.js";
import { seek } from "./player.js";
import { isBusy, resultOf, selectedObject, state, watchRun } from "./store.js";

const SIDE = 96;
const REST_MS = 250; // a far memory costs a seek, which must not slow the stepping
let unpainted = [];
let restTimer;

const showStrip = whenChanged(({ name, colour, frames, why }) => {
  unpainted = frames.map((frame) => {
    const canvas = element("canvas", { width: SIDE, height: SIDE });
    return { frame, name, colour, canvas };
  });
  const buttons = unpainted.map(({ frame, canvas }) =>
    element(
      "button",
      { title: `Go to frame ${frame}`, onclick: () => seek(frame) },
      canvas,
      `${frame}`,
    ),
  );
  $("memories").replaceChildren(
    ...(frames.length ? buttons : [element("p", { className: "quiet" }, why)]),
  );
});

async function paint({ frame, name, colour, canvas }) {
  const result = (await fetchResults(frame)).results.find(({ object }) => object === name);
  const [x, y, w, h] = result?.window ?? [0, 0, ...state.run.size];
  const shrink = Math.max(Math.floor(Math.min(w, h) / SIDE), 1);
  const picture = await fetchPicture(frame, shrink, [x, y, w, h]);
  const context = canvas.getContext("2d");
  context.drawImage(picture, 0, 0, SIDE, SIDE);
  context.setTransform(SIDE / w, 0, 0, SIDE / h, (-x * SIDE) / w, (-y * SIDE) / h);
  context.fillStyle = `${colour}80`;
  if (result) context.fill(result.path, "evenodd");
}

const isMoving = () => state.playing || (state.following && isBusy("tracking"));

const paintAll = oneAtATime(async () => {
  const memories = unpainted;
  // The newest first, as those are at hand. One that fails stays blank.
  while (memories.length && memories === unpainted && !isMoving()) {
    await paint(memories.pop()).catch(() => {});
  }
});

function showMemories() {
  $("memories").hidden = !state.workings;
  if (!state.workings) return;
  const { name, colour } = selectedObject() ?? {};
  const result = resultOf(name);
  const why = result ? "No memories: a prompt gave this mask." : "Nothing is tracked here.";
  showStrip({ key: state.run.key, name, colour, frames: result?.memories ?? [], why });
  clearTimeout(restTimer);
  restTimer = setTimeout(paintAll, REST_MS);
}

export function startMemories() {
  watchRun(["workings", "shown", "selected", "playing", "following"], showMemories);
}
