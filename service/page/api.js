// Requests to the service, the token, and the watch on whether the service answers.

const BEAT_MS = 1000;
const PATIENCE_MS = 5000; // for the status, which takes the service a millisecond
const PROXY_FAILURES = [502, 503, 504];

/** Emits "token" (set or dropped, in any tab), "status" (each second) and "outage". */
export const service = Object.assign(new EventTarget(), { status: null, outage: "", refusedToken: false });

/** The service's own answer that it will not do something. */
export class Refusal extends Error {
  constructor(status, body) {
    super(body.detail);
    Object.assign(this, body, { status });
  }
}

// The token

export const token = () => localStorage.getItem("token");

/** Word processors and chat programs put quotes and invisible characters around what is copied. */
export function signIn(text) {
  const bare = text.replace(/^[\s\p{Cf}\p{Pi}\p{Pf}„"'`]+|[\s\p{Cf}\p{Pi}\p{Pf}"'`]+$/gu, "");
  if (!/^[ -~]+$/.test(bare)) return signOut(true);
  localStorage.setItem("token", bare);
  service.dispatchEvent(new Event("token"));
}

export function signOut(refusedToken = false) {
  localStorage.removeItem("token");
  Object.assign(service, { status: null, refusedToken });
  setOutage("");
  service.dispatchEvent(new Event("token"));
}

addEventListener("storage", () => service.dispatchEvent(new Event("token")));

// Requests

/** One attempt. Any error but a Refusal means that no answer came from the service. */
export async function request(path, query = {}, options = {}) {
  const sent = token();
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const response = await fetch(`api/${path}?${new URLSearchParams(given)}`,
    { ...options, headers: { Authorization: `Bearer ${sent}` } });
  if (response.ok) return response;
  if (response.status === 401 && sent === token()) signOut(true);
  const body = await response.json().catch(() => null);
  if (body?.detail) throw new Refusal(response.status, { ...body, passing: response.headers.has("Retry-After") });
  if (PROXY_FAILURES.includes(response.status)) throw new Error(`Error ${response.status}`);
  const detail = response.status === 413 ? "This is more than the service's proxy takes." : `Error ${response.status}.`;
  throw new Refusal(response.status, { detail });
}

export const explain = (error) => (error instanceof Refusal ? error.message : "The service did not answer.");

let recovery = new AbortController(); // ends the requests that an outage has left hanging
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The answer to a question that is safe to repeat. It is asked until `signal` ends it. */
export async function ask(signal, path, query, options) {
  for (;;) {
    try {
      const either = AbortSignal.any([signal, recovery.signal]);
      const answer = await (await request(path, query, { ...options, signal: either })).json();
      signal.throwIfAborted();
      return answer;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Refusal && !error.passing) throw error;
    }
    await pause(BEAT_MS);
  }
}

// The watch

function setOutage(text) {
  if (service.outage && !text) {
    recovery.abort();
    recovery = new AbortController();
  }
  service.outage = text;
  service.dispatchEvent(new Event("outage"));
}

async function beat() {
  try {
    service.status = await (await request("status", {}, { signal: AbortSignal.timeout(PATIENCE_MS) })).json();
    setOutage("");
    service.dispatchEvent(new Event("status"));
  } catch (error) {
    const cause = error instanceof Refusal ? error.message
      : error.name === "TimeoutError" ? `The service has not answered for ${PATIENCE_MS / 1000} seconds or more. It may hang.`
      : "The service cannot be reached.";
    if (token()) setOutage(`${cause} This page keeps trying.`);
  }
}

export async function watch() {
  for (;;) {
    if (token() && !document.hidden) await beat();
    await pause(BEAT_MS);
  }
}
