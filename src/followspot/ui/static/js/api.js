// Requests to the server. Addresses are relative, so each carries the token in the page's own.

import { sentence } from "./format.js";
import { state } from "./store.js";

export class OfflineError extends Error {}
export class LostSourceError extends Error {}
const GONE = 410;

async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => null);
  if (response?.ok) return response;
  if (response?.headers.get("content-type") === "application/json") {
    const Kind = response.status === GONE ? LostSourceError : Error;
    throw new Kind(sentence((await response.json()).error ?? response.statusText));
  }
  if (response?.status >= 500) throw new Error("That failed. The terminal has the details.");
  // No answer; or a refusal from a later launch, which has another token.
  throw new OfflineError("Followspot is not running, so that was not done.");
}

export const get = (path, query = {}) => request(`${path}?${new URLSearchParams(query)}`);
export const getJson = async (path, query) => (await get(path, query)).json();

export async function post(path, body = {}) {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** The path of something in the open run. It is refused if another tab has opened another. */
export const inRun = (path) => `runs/${state.run.key}/${path}`;
