import { genomeLink, link } from "../address.js";
import { genome, hits, proteinColumns, text } from "../columns.js";
import { counted, dotted, make, section, some } from "../dom.js";
import { list } from "../list.js";

export async function protein(visit, { genome: genomeName, protein: id }) {
  const query = { genome: genomeName, protein: id };
  const facts = await visit.ask("protein", query);
  const other = proteinColumns();
  const [orthologs, homologs] = await Promise.all([
    facts.orthogroup && list(visit, {
      name: "orthologs", path: "orthologs", query, limit: 20,
      columns: [genome(), other.protein, text("Relation", "relation"), other.gene, other.description, other.length],
    }),
    list(visit, { name: "homologs", path: "homologs", query, ...hits(facts.family) }),
  ]);
  visit.title(`${id} of ${genomeName}`);
  const group = (kind, more) => facts[kind] && make("span", `${kind} `, link(facts[kind], kind, { [kind]: facts[kind], ...more }));
  return [
    make("section", make("h1", id), make("p", dotted(facts.gene && make("strong", facts.gene), facts.description)),
      make("p.faint", dotted(genomeLink(facts.genome), counted(facts.length, "residue"), group("orthogroup", query), group("family"))),
      facts.remarks.map((remark) => make("p", remark)),
      make("details", make("summary", "Sequence"), make("code", facts.sequence))),
    orthologs && orthologSection(orthologs),
    section("Homologs", homologs),
  ];
}

function orthologSection(orthologs) {
  const { genomes, lacking, in_paralogs: copies } = orthologs.page;
  return section("Orthologs",
    make("p", `In ${genomes} of ${counted(genomes + lacking.length, "other genome")}.`,
      genomes > 0 && lacking.length > 0 && ` None in ${some(lacking)}.`),
    copies.length > 0 && make("p", "In-paralogs: ",
      dotted(copies.slice(0, 10).map((copy) => proteinColumns().protein.cell(copy)), copies.length > 10 && `${copies.length - 10} more`)),
    genomes > 0 && orthologs);
}
