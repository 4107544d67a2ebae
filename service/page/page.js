"use strict";
// The address's fragment names the view. Text from the project only ever becomes text nodes.

const PAGE = 50;
const DOWNLOADS = [
  "report.html", "pairs.tsv.gz", "families.tsv", "family_counts.tsv", "single_copy_families.tsv",
  "family_changes.tsv", "clusters.tsv.gz", "excluded.tsv", "summary.json",
];
const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
let visit = 0; // counts views, so that a late answer to an earlier one is dropped

// Building blocks

function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const number = (value, decimals = 0) =>
  value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const duration = (seconds) =>
  seconds < 90 ? `${number(seconds)} s`
  : seconds < 5400 ? `${number(seconds / 60)} min` : `${number(seconds / 3600, 1)} h`;
const address = (view, facts) => "#" + new URLSearchParams({ view, ...facts });
const link = (text, view, facts) => make("a", { href: address(view, facts) }, text);
const genomeLink = (genome) => link(genome, "proteins", { genome });
const proteinLink = (genome, protein) => link(protein, "protein", { genome, protein });
const familyLink = (family) => link(family, "family", { family });
const section = (title, ...content) => make("section", make("h2", title), ...content);

function report(error) {
  trouble.hidden = !error;
  trouble.textContent = error?.message ?? "";
}

// Runs what a click or a form starts, with its control off meanwhile.
const action = (work) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.target;
  control.disabled = true;
  report(null);
  await work().catch(report);
  control.disabled = false;
};

// A column is [heading, row => content, class].
function table(columns, rows) {
  const cell = (tag, kind, content) => make(kind ? `${tag}.${kind}` : tag, content);
  return make("table",
    make("thead", make("tr", columns.map(([heading, , kind]) => cell("th", kind, heading)))),
    make("tbody", rows.map((row) =>
      make("tr", columns.map(([, content, kind]) => cell("td", kind, content(row)))))));
}

// A table that fetches its own pages. `reload` fetches the current one again.
async function paged(fetchPage, columns, emptyText, limit = PAGE) {
  const box = make("div");
  let shown;
  box.reload = async (offset = box.page?.offset ?? 0) => {
    const page = (box.page = await fetchPage({ offset, limit }));
    if (offset && !page.items.length) return box.reload(0);
    if (shown === (shown = JSON.stringify(page))) return;
    const end = offset + page.items.length;
    const turn = (text, to, disabled) =>
      make("button", { disabled, onclick: action(() => box.reload(to)) }, text);
    box.replaceChildren(page.total ? table(columns(page), page.items) : make("p.faint", emptyText));
    if (page.total > limit) box.append(make("div.row",
      turn("Previous", Math.max(offset - limit, 0), !offset), turn("Next", end, end >= page.total),
      make("span.faint", `${number(offset + 1)} to ${number(end)} of ${number(page.total)}`)));
  };
  await box.reload();
  return box;
}

// The service

async function request(path, query = {}, options = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { ...options, headers })
    .catch(() => { throw new Error("The service does not answer."); });
  if (response.ok) return response;
  if (response.status === 401) {
    delete sessionStorage.token;
    show();
    throw new Error("That token is not this service's.");
  }
  const refusal = await response.json().catch(() => ({ detail: `Error ${response.status}` }));
  throw new Error(refusal.detail);
}

const ask = async (...what) => (await request(...what)).json();
const genomePath = (name) => `genomes/${encodeURIComponent(name)}`;

// Parts of views

function progress(status) {
  const { release, change, stage, total, workers } = status;
  const names = (verb, list) => list?.length > 0 && make("p",
    `${verb} ${list.slice(0, 5).join(", ")}${list.length > 5 ? ` and ${list.length - 5} more` : ""}`);
  const figures = [
    stage?.replace("_", " "),
    total && `${number((100 * status.done) / total)}%`,
    status.rate && `${duration(status.seconds_left)} left in this stage`,
  ];
  return make("div",
    make("p", release
      ? `Release ${release.number}, of ${when(release.created)}, has ${counted(release.genomes, "genome")}.`
      : "No release yet."),
    status.problems.map((problem) => make("p.bad", problem)),
    names("Adding", change?.added), names("Removing", change?.removed),
    stage && make("progress", total ? { max: total, value: status.done } : {}),
    make("p.faint", stage ? figures.filter(Boolean).join(" · ") : "Idle.",
      status.jobs.queued > 0 && ` · ${counted(status.jobs.queued, "job")} waiting`),
    workers.length ? table([
      ["Worker", (worker) => worker.name],
      ["Threads", (worker) => worker.threads, "number"],
      ["Tasks in hand", (worker) => worker.tasks, "number"],
      ["Tasks done", (worker) => number(worker.done), "number"],
    ], workers) : make("p.faint", "No worker is connected."));
}

function uploader() {
  const chooser = make("input", { type: "file", multiple: true, required: true, ariaLabel: "Proteomes" });
  const replace = make("input", { type: "checkbox" });
  const outcomes = make("div", { ariaLive: "polite" });
  const send = async () => {
    outcomes.replaceChildren();
    for (const file of [...chooser.files]) {
      const line = outcomes.appendChild(make("p", `Sending ${file.name}…`));
      try {
        const { genome, known, job } =
          await ask(genomePath(file.name), { replace: replace.checked }, { method: "PUT", body: file });
        line.textContent = known ? `${genome} was received before.` : `${genome} is queued as job ${job.id}.`;
      } catch (error) {
        line.replaceWith(make("p.bad", `Refused: ${error.message}`));
      }
    }
    chooser.value = "";
  };
  return make("form", { onsubmit: action(send) },
    make("p.faint", "One protein FASTA file a genome, plain or compressed. The file names the genome."),
    make("div.row", chooser),
    make("div.row", make("button", "Upload"), make("label", replace, " Replace genomes of the same name")),
    outcomes);
}

async function download(name) {
  const href = URL.createObjectURL(await (await request(`downloads/${name}`)).blob());
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function hits(fetchPage, family) {
  const range = (hit, length) => {
    const kinds = (family && hit.family2 !== family ? ".other" : "") + (hit.biased ? ".biased" : "");
    const bar = make(`div.range${kinds}`, {
      title: `${hit.start1}–${hit.end1} aligns with ${hit.start2}–${hit.end2} of ${hit.length2}`,
    });
    bar.style.left = `${(100 * (hit.start1 - 1)) / length}%`;
    bar.style.width = `${(100 * (hit.end1 - hit.start1 + 1)) / length}%`;
    return make("div.track", bar);
  };
  const list = await paged(fetchPage, ({ length }) => [
    ["Genome", (hit) => genomeLink(hit.genome2)],
    ["Protein", (hit) => proteinLink(hit.genome2, hit.protein2)],
    [make("div.ruler", make("span", "1"), make("span", number(length))), (hit) => range(hit, length), "drawing"],
    ["Score", (hit) => number(hit.score), "number"],
    ["PAM", (hit) => number(hit.distance, 1), "number"],
    ["Identity", (hit) => `${number(100 * hit.identity)}%`, "number"],
    ["Length", (hit) => number(hit.length2), "number"],
    ["Family", (hit) => familyLink(hit.family2)],
  ], "None.");
  const key = (kind, text) => [make(`span.range.key${kind}`), ` ${text}`];
  return section(counted(list.page.total, "homolog"),
    list.page.total > 0 && make("p.faint", key("", family ? "same family" : "aligned range"),
      family && key(".other", "another family"), key(".biased", "owed to biased composition")),
    list);
}

const proteinColumns = () => [
  ["Genome", (row) => genomeLink(row.genome)],
  ["Protein", (row) => proteinLink(row.genome, row.protein)],
  ["Length", (row) => number(row.length), "number"],
  ["Family", (row) => familyLink(row.family)],
];

// Views

const views = {
  async project() {
    const mine = visit;
    const state = make("div", progress(await ask("status")));
    const remove = (name) => action(async () => {
      if (confirm(`Remove ${name} from the project?`)) await ask(genomePath(name), {}, { method: "DELETE" });
    });
    const genomes = await paged((page) => ask("genomes", page), () => [
      ["Genome", (genome) => genomeLink(genome.name)],
      ["Proteins", (genome) => number(genome.proteins), "number"],
      ["Residues", (genome) => number(genome.residues), "number"],
      ["", (genome) => make("button", { onclick: remove(genome.name) }, "Remove"), "number"],
    ], "None yet.", 10);
    const jobs = await paged((page) => ask("jobs", page), () => [
      ["Job", (job) => job.id, "number"],
      ["Change", (job) => `${job.kind} ${job.genome}`],
      ["State", (job) => job.error ? make("span.bad", `failed: ${job.error}`)
        : job.release ? `in release ${job.release}` : job.state],
    ], "None yet.", 10);
    let failing = false;
    const poll = async () => {
      if (mine !== visit) return;
      try {
        state.replaceChildren(progress(await ask("status")));
        await Promise.all([genomes.reload(), jobs.reload()]);
        if (failing) report(null);
        failing = false;
      } catch (error) {
        failing = true;
        report(error);
      }
      setTimeout(poll, 1000);
    };
    setTimeout(poll, 1000);
    return [
      make("div.pair", section("Progress", state), section("Add genomes", uploader())),
      make("div.pair", section("Genomes", genomes), section("Jobs", jobs)),
      section("Downloads", make("div.row",
        DOWNLOADS.map((name) => make("button", { onclick: action(() => download(name)) }, name)))),
    ];
  },

  async proteins(which) {
    const list = await paged((page) => ask("proteins", { ...which, ...page }), proteinColumns,
      "No protein has this id.");
    if (which.protein && list.page.total === 1) {
      location.replace(address("protein", { genome: list.page.items[0].genome, protein: which.protein }));
    }
    return [make("section", make("h1", which.protein ?? which.genome), list)];
  },

  async protein(which) {
    const facts = await ask("protein", which);
    return [
      make("section", make("h1", facts.protein), make("p", facts.description),
        make("p.faint", genomeLink(facts.genome), ` · ${counted(facts.length, "residue")} · family `,
          familyLink(facts.family)),
        make("details", make("summary", "Sequence"), make("code", facts.sequence))),
      await hits((page) => ask("homologs", { ...which, ...page }), facts.family),
    ];
  },

  async family({ family }) {
    const list = await paged((page) => ask(`families/${encodeURIComponent(family)}`, page),
      () => proteinColumns().slice(0, 3), "This family has ended.");
    const { total, genomes, changes } = list.page;
    return [
      make("section", make("h1", `Family ${list.page.family}`),
        make("p.faint", `${counted(total, "protein")} in ${counted(genomes, "genome")}`), list),
      changes.length > 0 && section("History", table([
        ["Release", (change) => change.release, "number"],
        ["Event", (change) => change.event],
        ["From", (change) => familyLink(change.before)],
        ["To", (change) => change.after && familyLink(change.after)],
        ["Proteins", (change) => number(change.proteins), "number"],
      ], changes)),
    ];
  },

  async search() {
    const text = make("textarea", { rows: 6, required: true, spellcheck: false, ariaLabel: "Sequence" });
    const found = make("div");
    const search = async () => {
      const body = text.value;
      found.replaceChildren();
      found.append(await hits((page) => ask("search", page, { method: "POST", body })));
    };
    return [
      section("Search a sequence", make("form", { onsubmit: action(search) },
        make("p.faint", "One protein, bare or as FASTA. It is aligned with every protein of the project."),
        text, make("div.row", make("button", "Search")))),
      found,
    ];
  },

  async signIn() {
    const field = make("input", { type: "password", autocomplete: "current-password", required: true, size: 44, ariaLabel: "Token" });
    const enter = async () => {
      sessionStorage.token = field.value.trim();
      await show();
    };
    return [section("Sign in", make("form", { onsubmit: action(enter) },
      make("p.faint", "The token is in the file service/token of the project folder."),
      make("div.row", field, make("button", "Sign in"))))];
  },
};

async function show() {
  const { view, token, ...facts } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (token) {
    sessionStorage.token = token;
    history.replaceState(null, "", location.pathname);
  }
  const mine = ++visit;
  const name = !sessionStorage.token ? "signIn" : Object.hasOwn(views, view) ? view : "project";
  report(null);
  const parts = await views[name](facts).catch((error) => (report(error), []));
  if (mine === visit) main.replaceChildren(...parts.filter(Boolean));
}

document.querySelector("#find").onsubmit = action(async () => {
  const text = document.querySelector("#find input").value.trim();
  // A protein may have an id that looks like a family's.
  const isFamily = /^F\d+$/.test(text) && !(await ask("proteins", { protein: text })).total;
  location.hash = isFamily ? address("family", { family: text }) : address("proteins", { protein: text });
});
addEventListener("hashchange", show);
show();
