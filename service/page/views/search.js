// The service keeps the sequences of a search, and the address holds their id.

import { address, link, proteinLink, read } from "../address.js";
import { Refusal } from "../api.js";
import { count, group, hits, share, text } from "../columns.js";
import { action, counted, dotted, fill, make, section, shortened } from "../dom.js";
import { list } from "../list.js";

export async function search(visit, { id, query }) {
  const field = make("textarea", { rows: 6, required: true, spellcheck: false, ariaLabel: "Sequences" });
  const chooser = make("input", { type: "file", ariaLabel: "FASTA file" });
  const trouble = make("p.bad", { role: "alert" });
  const complain = (error) => {
    if (error instanceof Refusal) fill(trouble, shortened(error.message, 600));
    else if (!visit.signal.aborted) throw error;
  };
  chooser.onchange = async () => (field.value = await chooser.files[0].text());
  const send = async () => {
    fill(trouble);
    const kept = await visit.ask("searches", {}, { method: "POST", body: field.value });
    location.hash = address({ view: "search", id: kept.id });
  };
  const form = section("Search sequences", make("form", { onsubmit: action(() => send().catch(complain)) },
    make("p.faint", "Protein FASTA with any number of records, or one bare sequence. The project does not change."),
    field, make("div.row", make("button", "Search"), chooser), trouble));

  visit.title("Search");
  if (!id) return form;
  const path = `searches/${encodeURIComponent(id)}`;
  const kept = await visit.ask(`${path}/text`).catch(complain);
  if (!kept) return form;
  field.value = kept.text;
  const found = await (query || kept.queries === 1 ? homologs(visit, path, query ?? 1) : placements(visit, path));
  visit.title(`Search for ${found.title}`);
  return query ? found.parts : [form, found.parts];
}

const meaning = (row) => dotted(row.description, row.note && make("span.faint", row.note));

async function placements(visit, path) {
  const columns = [
    { title: "Query", sort: "query", kind: "name", cell: (row) => link(row.query, "search", { ...read(), query: row.number }) },
    count("Homologs", "homologs"), text("Gene", "gene"),
    { title: "Description", sort: "description", kind: "words", cell: meaning },
    group("Orthogroup", "orthogroup"), group("Family", "family"),
    {
      title: "Best homolog", sort: "best_protein", kind: "name",
      cell: (row) => row.best_protein && [proteinLink(row.best_genome, row.best_protein), ` ${row.best_genome}`],
    },
    ...[count("Score", "score"), share("Identity", "identity"), share("Coverage", "coverage")]
      .map((column) => ({ ...column, cell: (row) => row.best_protein && column.cell(row) })),
  ];
  const queries = await list(visit, { name: "queries", path, columns });
  return { title: counted(queries.page.queries, "sequence"), parts: section("Sequences", queries) };
}

async function homologs(visit, path, number) {
  const query = { query: number };
  const { items: [row], queries } = await visit.ask(path, query);
  const rows = await list(visit, { name: "homologs", path: `${path}/homologs`, query, ...hits(row.family) });
  const evidence = (kind) => row[kind] && make("p", `It is placed in ${kind} `, group("", kind).cell(row),
    `, and is a homolog of ${row[`${kind}_homologs`]} of its ${counted(row[`${kind}_proteins`], "protein")}.`);
  return {
    title: row.query,
    parts: make("section",
      queries > 1 && make("p", link("All sequences", "search", { ...read(), query: "" })),
      make("h1", row.query), make("p", dotted(row.gene && make("strong", row.gene), meaning(row))),
      evidence("orthogroup"), evidence("family"), row.homologs > 0 && rows),
  };
}
