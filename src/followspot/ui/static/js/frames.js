// Pictures and results by frame number, as the tracker's own decoder gives them.

import { get, getJson, inRun } from "./api.js";

const KEPT_PIXELS = 40e6;
const pictures = new Map(); // by address, the least recently used first
let cost = 0;

/** Milliseconds that a picture has lately taken to arrive. */
export const frameCost = () => cost;

/** The whole frame, `shrink` times smaller; or the exact pixels of a region [x, y, w, h]. */
export function fetchPicture(frame, shrink, region) {
  const path = inRun(`frames/${frame}`);
  const key = `${path} ${shrink} ${region}`;
  const entry = pictures.get(key) ?? download(key, path, region ? { shrink, region } : { shrink });
  pictures.delete(key);
  pictures.set(key, entry);
  return entry.picture;
}

function download(key, path, query) {
  const began = performance.now();
  const entry = { pixels: 0 };
  entry.picture = get(path, query)
    .then((response) => response.blob())
    .then(createImageBitmap)
    .then((picture) => {
      cost += (performance.now() - began - cost) / 4;
      entry.pixels = picture.width * picture.height;
      forgetOldest();
      return picture;
    });
  entry.picture.catch(() => pictures.delete(key));
  return entry;
}

function forgetOldest() {
  let kept = 0;
  for (const [key, { pixels }] of [...pictures].reverse()) {
    if (kept > KEPT_PIXELS) pictures.delete(key);
    kept += Math.max(pixels, KEPT_PIXELS / 500);
  }
}

/** With `wait`, the masks of new prompts are made first. */
export async function fetchResults(frame, wait = false) {
  const answer = await getJson(inRun(`results/${frame}`), { wait });
  for (const result of answer.results) result.path = pathOf(result.outline);
  return answer;
}

export function pathOf(polygons) {
  const path = new Path2D();
  for (const corners of polygons) {
    path.moveTo(corners[0], corners[1]);
    for (let k = 2; k < corners.length; k += 2) path.lineTo(corners[k], corners[k + 1]);
    path.closePath();
  }
  return path;
}
