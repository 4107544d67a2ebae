// All families, or all orthogroups.

import { count, group, text, words } from "../columns.js";
import { make } from "../dom.js";
import { list } from "../list.js";

const groups = (kind, path, title, column, meaning) => async (visit) => {
  const columns = [
    group(column, kind), text("Gene", "gene"), words("Description", "description"),
    count("Proteins", "proteins"), count("Genomes", "genomes"),
    { title: "Class", sort: "class", cell: (row) => row.class.replace("_", " ") },
  ];
  const rows = await list(visit, { name: path, path, columns, empty: "None yet." });
  visit.title(title);
  return make("section", make("h1", title), make("p.faint", meaning), rows);
};

export const families = groups("family", "families", "Families", "Family",
  "A family is a group of two or more homologs.");
export const orthogroups = groups("orthogroup", "orthogroups", "Orthogroups", "Orthogroup",
  "An orthogroup is two or more proteins that descend from one gene of the genomes' last common ancestor.");
