import { proteinsWithout, text, words } from "../columns.js";
import { counted, dotted, make, section } from "../dom.js";
import { list } from "../list.js";
import { genomePath } from "../uploads.js";

export async function genome(visit, { genome: name }) {
  const query = { genome: name };
  const [facts, proteins, excluded] = await Promise.all([
    visit.ask(genomePath(name)),
    list(visit, { name: "proteins", path: "proteins", query, columns: proteinsWithout("genome") }),
    list(visit, {
      name: "excluded", path: "excluded", query, limit: 20,
      columns: [text("Protein", "protein", "name"), words("Reason", "reason")],
    }),
  ]);
  visit.title(name);
  return [
    make("section", make("h1", name),
      make("p.faint", dotted(facts.organism, counted(facts.proteins, "protein"), counted(facts.residues, "residue"),
        facts.excluded > 0 && `${counted(facts.excluded, "protein")} excluded, listed below`)),
      proteins),
    facts.excluded > 0 && section("Excluded proteins", excluded),
  ];
}
