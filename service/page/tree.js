// Draws a tree that the service has laid out. The node at its root is in the address.

import { read, update } from "./address.js";
import { action, button, fill, make, save } from "./dom.js";

const ROW = 24; // pixels, as in the style sheet

function shape(tag, attributes, title) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  if (title) element.appendChild(shape("title", {})).textContent = title;
  return element;
}

function branches(nodes, tips, describe) {
  const svg = shape("svg", { height: ROW * tips, role: "img", "aria-label": "Branches" });
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const [x, y] = [(node) => `${2 + 94 * node.x}%`, (node) => ROW * (node.y + 0.5)];
  const line = (x1, y1, x2, y2, kind = "") => svg.append(shape("line", { x1, y1, x2, y2, class: kind }));
  for (const node of nodes) {
    const parent = byId.get(node.parent);
    if (node.tip) line(x(node), y(node), "100%", y(node), "guide");
    if (!parent) continue;
    line(x(parent), y(parent), x(parent), y(node));
    line(x(parent), y(node), x(node), y(node));
  }
  for (const node of nodes) {
    const { title, mark } = describe(node);
    if (mark || !node.tip) svg.append(shape("circle", { cx: x(node), cy: y(node), r: mark ? 5 : 2.5, class: mark || "" }, title));
  }
  return svg;
}

/**
 * `describe(node)` gives {label} for a tip, and a {title} and perhaps a {mark} for any node.
 * `keys` maps each mark to its meaning. A clade that did not fit is a tip that opens.
 */
export async function tree(visit, { path, query, file, describe, keys }) {
  const box = make("div.tree");

  async function load() {
    const { nodes, width } = (box.answer = await visit.ask(path, { ...query, node: read().node }));
    const open = (node) => action(() => {
      update({ node });
      return load().then(() => box.scrollIntoView());
    });
    const tips = nodes.filter((node) => node.tip);
    const label = (node) => make("li", node.leaves > 1
      ? button(describe(node).label, open(node.id), { className: "clade", title: "Open this clade" })
      : describe(node).label);
    const newick = async () => save(new Blob([(await visit.ask(path, { newick: true })).newick]), file);
    fill(box,
      make("p.keys", Object.entries(keys).map(([mark, meaning]) => make("span", make(`span.dot.${mark}`), meaning)),
        width > 0 && make("span", `The width is a distance of ${width.toPrecision(2)}`)),
      make("div.scroll", make("div.drawing", branches(nodes, tips.length, describe), make("ul", tips.map(label)))),
      make("div.row", nodes[0].id > 0 && button("Whole tree", open("")), button("Save as Newick", action(newick))));
  }

  await load();
  return box;
}
