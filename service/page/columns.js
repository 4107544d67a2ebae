// The columns that several lists share.

import { genomeLink, groupLink, proteinLink } from "./address.js";
import { make, number, percent } from "./dom.js";

export const text = (title, key, kind) => ({ title, sort: key, kind, cell: (row) => row[key] });
export const words = (title, key) => text(title, key, "words");
export const count = (title, key, decimals) =>
  ({ title, sort: key, kind: "number", cell: (row) => row[key] != null && number(row[key], decimals) });
export const share = (title, key) =>
  ({ title, sort: key, kind: "number", cell: (row) => row[key] != null && percent(row[key]) });
export const group = (title, kind, key = kind) => ({ title, sort: key, cell: (row) => groupLink(kind, row[key]) });
export const genome = (key = "genome") => ({ title: "Genome", sort: key, kind: "name", cell: (row) => genomeLink(row[key]) });

/** By name. A hit's keys end in 2. */
export const proteinColumns = (side = "") => ({
  protein: {
    title: "Protein", sort: `protein${side}`, kind: "name",
    cell: (row) => proteinLink(row[`genome${side}`], row[`protein${side}`]),
  },
  gene: text("Gene", `gene${side}`),
  description: words("Description", `description${side}`),
  genome: genome(`genome${side}`),
  length: count("Length", `length${side}`),
  orthogroup: group("Orthogroup", "orthogroup", `orthogroup${side}`),
  family: group("Family", "family", `family${side}`),
});

export const proteinsWithout = (...names) =>
  Object.entries(proteinColumns()).filter(([name]) => !names.includes(name)).map(([, column]) => column);

/** The `columns` and `keys` of a list of hits, each drawn along a sequence of that `family`. */
export function hits(family) {
  function range(hit, length) {
    const kinds = (family && hit.family2 !== family ? ".other" : "") + (hit.biased ? ".biased" : "");
    const bar = make(`div.range${kinds}`, {
      title: `${hit.start1}–${hit.end1} aligns with ${hit.start2}–${hit.end2} of ${hit.length2}`,
    });
    bar.style.left = `${(100 * (hit.start1 - 1)) / length}%`;
    bar.style.width = `${(100 * (hit.end1 - hit.start1 + 1)) / length}%`;
    return make("div.track", bar);
  }
  const key = (kind, meaning) => make("span", make(`span.range.key${kind}`), meaning);
  const other = proteinColumns("2");
  return {
    columns: ({ length }) => [
      other.protein, other.gene, other.description, other.genome,
      {
        title: make("div.ruler", make("span", "1"), make("span", number(length))),
        kind: "drawing", cell: (hit) => range(hit, length),
      },
      count("Score", "score"), count("PAM", "distance", 1), share("Identity", "identity"),
      other.length, other.orthogroup, other.family,
    ],
    keys: make("p.keys", key("", family ? "same family" : "aligned range"),
      family && key(".other", "another family"), key(".biased", "owed to biased composition")),
  };
}
