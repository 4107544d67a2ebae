// The address's fragment holds the view and all of its state.

import { make } from "./dom.js";

export const read = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const address = (state) =>
  "#" + new URLSearchParams(Object.entries(state).filter(([, value]) => value));

/** Records a change that the view has made itself. `replace` adds no step to the history. */
export function update(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"]({ scroll: scrollY }, "", address({ ...read(), ...changes }));
}

export const link = (text, view, state) => make("a", { href: address({ view, ...state }) }, text);
export const genomeLink = (genome) => link(genome, "proteins", { genome });
export const proteinLink = (genome, protein) => link(protein, "protein", { genome, protein });
export const groupLink = (kind, id) => id && link(id, kind, { [kind]: id });
