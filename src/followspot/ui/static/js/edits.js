// Changes to the run. They are sent one at a time, in the order that they were made.

import { inRun, post } from "./api.js";
import { toast } from "./dom.js";
import { selectedObject, state, update, watchRun } from "./store.js";
import { refresh } from "./sync.js";

// An edit that waits its turn holds this, and not a name: the edit before it may be the one that
// gives the object its name.
let target = { name: null };
let queue = Promise.resolve();
let position = 0; // of the selected object in the list

export function select(name) {
  if (name !== target.name) target = { name };
  update({ selected: name });
}

/** Resolves to whether it was done. */
function enqueue(work, fail = (message) => toast(message, true)) {
  update({ saving: state.saving + 1 });
  queue = queue.then(async () => {
    try {
      await work();
      return true;
    } catch (error) {
      fail(error.message);
      return false;
    } finally {
      await refresh();
      update({ saving: state.saving - 1 });
    }
  });
  return queue;
}

/** A request that must come after the edits made so far, such as to track. */
export function send(path, body, fail) {
  const address = inRun(path);
  return enqueue(() => post(address, body), fail);
}

/** Change the selected object. With none selected, a mark starts one. */
export function edit(change) {
  const [address, object] = [inRun("edit"), target];
  return enqueue(async () => {
    const { added } = await post(address, { object: object.name, ...change });
    object.name = added ?? object.name;
    if (object === target) update({ selected: object.name });
  });
}

/** Take the next larger mask that this frame's marks may mean, or with -1 the next smaller. */
export function stepReading(step) {
  const [address, object, { frame }] = [inRun("reading"), target, state];
  return enqueue(() => post(address, { object: object.name, frame, step }));
}

/** Search this frame for what `words` name, or with null for things like the selected object. */
export function search(words) {
  const [address, object, { frame }] = [inRun("search"), target, state];
  return enqueue(() => post(address, words ? { frame, words } : { frame, like: object.name }));
}

export function newObject() {
  target = { name: null };
  edit({ kind: "new object" });
}

export function mark(change) {
  update({ drafts: [...state.drafts, change] });
  edit(change);
}

export async function deleteObject() {
  const name = state.selected;
  if (await edit({ kind: "delete object" })) toast(`Deleted “${name}”. Undo brings it back.`);
}

export async function stepHistory(step) {
  const label = state.saving ? null : state.run[step];
  if ((await send(`history/${step}`)) && label)
    toast(`${step === "undo" ? "Undid" : "Redid"}: ${label}`);
}

/** After a deletion, an undo or another tab's rename, select what stands in the object's place. */
function keepSelection() {
  const { objects } = state.run;
  if (state.saving) return;
  const object = selectedObject() ?? objects[Math.min(position, objects.length - 1)];
  position = Math.max(objects.indexOf(object), 0);
  select(object?.name ?? null);
}

export function startEdits() {
  watchRun(["run", "saving", "selected"], keepSelection);
  watchRun(["shown", "saving"], () => {
    const isCurrent = !state.saving && state.shown?.revision === state.run.revision;
    if (isCurrent && state.drafts.length) update({ drafts: [] });
  });
  addEventListener("beforeunload", (event) => state.saving && event.preventDefault());
}
