// Shows the view that the address names.
//
// A view is `async (visit, state) => elements`. `visit.ask` gives answers only while the user stays
// in that view, `visit.signal` ends with the stay, and `visit.title` names the tab.

import { address, read, update } from "./address.js";
import { Refusal, ask, service, signIn, signOut, token, watch } from "./api.js";
import { fill, make, section } from "./dom.js";
import { clearNotices } from "./notices.js";
import { find } from "./views/find.js";
import { genome } from "./views/genome.js";
import { family, orthogroup } from "./views/group.js";
import { families, orthogroups } from "./views/groups.js";
import { project } from "./views/project.js";
import { protein } from "./views/protein.js";
import { search } from "./views/search.js";
import { signInForm } from "./views/sign-in.js";

const VIEWS = new Map(Object.entries({
  find, protein, family, families, orthogroup, orthogroups, search,
  proteins: (visit, state) => (state.genome ? genome(visit, state) : find(visit, { text: state.protein })),
}));

const [main, nav, finder, leave, outage] =
  ["main", "nav", "#find", "#sign-out", "#outage"].map((selector) => document.querySelector(selector));
let stay = new AbortController();

async function show() {
  const { token: given, view: name, ...state } = read();
  if (given) {
    update({ token: "" }, { replace: true });
    return signIn(given);
  }
  stay.abort();
  const { signal } = (stay = new AbortController());
  const visit = {
    signal,
    ask: (...question) => ask(signal, ...question),
    title: (text) => (document.title = `${text} · allkin`),
  };
  const scroll = history.state?.scroll ?? 0;
  for (const control of [nav, finder, leave]) control.hidden = !token();
  finder.elements.text.value = name === "find" ? (state.text ?? "") : "";
  visit.title("Loading");
  main.ariaBusy = true;
  fill(main, make("p.faint", "Loading…"));

  const view = token() ? (VIEWS.get(name) ?? project) : signInForm;
  const parts = await view(visit, state).catch((error) => {
    if (signal.aborted) return;
    const title = error instanceof Refusal && error.status === 404 ? "Not found" : "Cannot show this";
    visit.title(title);
    return section(title, make("p.bad", { role: "alert" }, error.message));
  });
  if (signal.aborted) return;
  fill(main, parts);
  main.ariaBusy = false;
  scrollTo(0, scroll);
}

// Browsers restore a position before the view has its content, so each step of the history keeps its own.
history.scrollRestoration = "manual";
const keepScroll = () => main.ariaBusy === "true" || history.replaceState({ scroll: scrollY }, "");
for (const event of ["click", "scrollend"]) addEventListener(event, keepScroll, true);

finder.onsubmit = (event) => {
  event.preventDefault();
  location.hash = address({ view: "find", text: finder.elements.text.value.trim() });
};
leave.onclick = () => {
  clearNotices();
  signOut();
};
service.addEventListener("outage", () => {
  outage.hidden = !service.outage;
  if (outage.textContent !== service.outage) outage.textContent = service.outage;
});
service.addEventListener("token", show);
addEventListener("hashchange", show);
show();
watch();
