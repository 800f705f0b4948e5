// Choosing a video, a folder of frames or an earlier run, under the folder that was opened.

import { LostSourceError, getJson, post } from "./api.js";
import { $, element, icon, setText, text } from "./dom.js";
import { bytes, counted, whole } from "./format.js";
import { state } from "./store.js";
import { refresh } from "./sync.js";

const MAX_ROWS = 500;
let listing = { parts: [], entries: [], images: 0 };
let orphan = null; // the path of a run whose source is being looked for

export function openPicker() {
  orphan = null;
  $("picker").showModal();
  browse(listing.parts);
}

/** Run a request with the list locked, and show why if it fails. */
async function waitFor(message, work) {
  const lock = (isLocked) => {
    for (const id of ["files", "crumbs", "open-frames"]) $(id).inert = isLocked;
    $("picker-status").classList.toggle("busy", isLocked);
  };
  lock(true);
  setText("picker-error", "");
  setText("picker-status", message);
  await work().catch((error) => setText("picker-error", error.message));
  const usual = `Only what is under ${state.root} can be opened.`;
  setText("picker-status", orphan ? `Choose the source of ${orphan}, or close this.` : usual);
  lock(false);
}

function browse(parts) {
  return waitFor("Reading the folder", async () => {
    listing = await getJson("files", { path: parts.join("/") });
    $("picker-filter").value = "";
    $("picker-filter").focus();
    showCrumbs();
    showEntries();
  });
}

function open(parts, isRun = false) {
  return waitFor(`Opening ${parts.at(-1) ?? "the frames"}`, async () => {
    const path = parts.join("/");
    const isSource = orphan && !isRun;
    await post("open", isSource ? { path: orphan, source: path } : { path }).catch((error) => {
      if (error instanceof LostSourceError) orphan = path;
      throw error;
    });
    await refresh();
    $("picker").close();
  });
}

function showCrumbs() {
  const { parts, images } = listing;
  const names = [state.root.split(/[\\/]/).at(-1) || state.root, ...parts];
  const crumbs = names.map((name, depth) =>
    element("button", { onclick: () => browse(parts.slice(0, depth)) }, name),
  );
  $("crumbs").replaceChildren(...crumbs.flatMap((crumb) => [icon("right"), crumb]).slice(1));
  crumbs.at(-1).scrollIntoView({ block: "nearest" });
  $("open-frames").hidden = !images;
  setText("open-frames", `Open ${counted(images, "image")} as frames`);
}

function showEntries() {
  const wanted = $("picker-filter").value.trim().toLowerCase();
  const entries = listing.entries.filter(({ name }) => name.toLowerCase().includes(wanted));
  const rows = entries.slice(0, MAX_ROWS).map(makeRow);
  const note = (className, content) => rows.push(element("li", { className }, content));
  if (entries.length > MAX_ROWS) {
    note("more quiet", `${whole(entries.length - MAX_ROWS)} more: type a name to find one.`);
  } else if (!entries.length) {
    const images = listing.images && `This folder holds ${counted(listing.images, "image")}.`;
    note("empty", wanted ? "No name matches." : images || "No videos, frames or runs are here.");
  }
  $("files").replaceChildren(...rows);
}

function makeRow(entry) {
  const parts = [...listing.parts, entry.name];
  const act = entry.kind === "folder" ? browse : open;
  const onclick = () => act(parts, entry.kind === "run");
  const remark = { run: "Earlier run", folder: "" }[entry.kind] ?? bytes(entry.bytes);
  const content = [icon(entry.kind), text("clipped", entry.name), text("quiet", remark)];
  return element("li", {}, element("button", { className: entry.kind, onclick }, ...content));
}

function moveFocus(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const stops = [$("picker-filter"), ...$("files").querySelectorAll("button")];
  stops[stops.indexOf(document.activeElement) + step]?.focus();
}

export function startPicker() {
  $("picker-filter").oninput = showEntries;
  $("picker-filter").onkeydown = (event) => {
    if (event.key === "Enter" && !$("files").inert) $("files").querySelector("button")?.click();
  };
  $("picker").onkeydown = moveFocus;
  $("open-frames").onclick = () => open(listing.parts);
}
