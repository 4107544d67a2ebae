// What the look-up finds for a text. A group's id, or a single match, leads straight to its view.

import { address, link, read } from "../address.js";
import { proteinsWithout } from "../columns.js";
import { dotted, make } from "../dom.js";
import { list } from "../list.js";

const MATCHED = { id: "id", accession: "accession", gene: "gene name", description: "description" };

export async function find(visit, { text = "" }) {
  const proteins = await list(visit, { name: "proteins", path: "find", query: { text }, columns: proteinsWithout() });
  const { matched, group, total, items, reason, suggestions, genomes } = proteins.page;
  const only = total === 1 && !read()["proteins.filter"] && items[0];
  const target = group ? { view: matched, [matched]: group }
    : genomes.length === 1 && !matched ? { view: "proteins", genome: genomes[0] }
    : only && { view: "protein", genome: only.genome, protein: only.protein };
  if (target) return location.replace(address(target));

  visit.title(`Find ${text}`);
  const heading = make("h1", text);
  const named = genomes.length > 0 && make("p", "Genomes: ", dotted(genomes.map((each) => link(each, "proteins", { genome: each }))));
  if (matched) return make("section", heading, named, make("p.faint", `Proteins found by their ${MATCHED[matched]}.`), proteins);
  return make("section", heading, named, !named && make("p", reason),
    suggestions.length > 0 && make("p", "Similar: ", dotted(suggestions.map((each) => link(each, "find", { text: each })))));
}
