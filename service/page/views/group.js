// One family, or one orthogroup.

import { proteinLink } from "../address.js";
import { count, genome, group, proteinsWithout, text, words } from "../columns.js";
import { counted, dotted, make, section } from "../dom.js";
import { list, table } from "../list.js";
import { tree } from "../tree.js";

function heading(visit, title, facts) {
  visit.title(title);
  return [
    make("h1", title),
    make("p", dotted(facts.gene && make("strong", facts.gene), facts.description)),
    make("p.faint", `${counted(facts.proteins, "protein")} in ${counted(facts.genomes, "genome")}`),
  ];
}

export async function family(visit, { family: id }) {
  const proteins = await list(visit, {
    name: "proteins", path: `families/${encodeURIComponent(id)}`, columns: proteinsWithout("family"),
    empty: "This family has ended.",
  });
  const facts = proteins.page;
  return [
    make("section", heading(visit, `Family ${facts.family}`, facts), proteins),
    facts.changes.length > 0 && section("History", table([
      text("Release", "release"), text("Event", "event"), group("From", "family", "before"),
      group("To", "family", "after"), count("Proteins", "proteins"),
    ], facts.changes)),
  ];
}

/** A `genome` and `protein` in the address are shown, and marked, in the tree. */
export async function orthogroup(visit, { orthogroup: id, ...marked }) {
  const path = `orthogroups/${encodeURIComponent(id)}`;
  const highlighted = (node, content) => make(node.marked ? "mark" : "span", content);
  const leaf = (node, row) => [
    `${row.genome} `, highlighted(node, proteinLink(row.genome, row.protein)), " ",
    make("span.faint", dotted(row.gene, row.description)),
  ];
  const clade = (node) => highlighted(node,
    dotted(counted(node.leaves, "protein"), node.duplications > 0 && counted(node.duplications, "duplication")));
  const describe = (node) => ({
    label: node.protein ? leaf(node, node.protein) : clade(node),
    title: `${node.event} at ${node.level}`,
    mark: node.event === "duplication" && node.event,
  });
  const [proteins, genomes, drawing] = await Promise.all([
    list(visit, { name: "proteins", path, columns: proteinsWithout("orthogroup"), limit: 20 }),
    list(visit, {
      name: "genomes", path: `${path}/genomes`, limit: 20,
      columns: [genome(), words("Organism", "organism"), { ...count("Copies", "copies"), cell: (row) => row.copies || "none" }],
    }),
    tree(visit, {
      path: `${path}/tree`, query: { genome: marked.genome, protein: marked.protein }, file: `${id}.nwk`, describe,
      keys: { duplication: "duplication" },
    }),
  ]);
  return [
    make("section", heading(visit, `Orthogroup ${proteins.page.orthogroup}`, proteins.page)),
    section("Gene tree", drawing), section("Genomes", genomes), section("Proteins", proteins),
  ];
}
