// Tables, and lists whose page, filter and order are in the address.

import { read, update } from "./address.js";
import { Refusal, ask } from "./api.js";
import { button, fill, make, number } from "./dom.js";

const TYPING_MS = 250;

/** A column is {title, cell: row => content, sort: the API's key, kind: a class}. */
export function table(columns, rows, heading = (column) => column.title) {
  const cell = (tag, { kind }, ...content) => make(kind ? `${tag}.${kind}` : tag, ...content);
  return make("div.scroll", make("table",
    make("thead", make("tr", columns.map((column) => cell("th", column, { scope: "col" }, heading(column))))),
    make("tbody", rows.map((row) => make("tr", columns.map((column) => cell("td", column, column.cell(row))))))));
}

/**
 * One of the API's lists. `name` prefixes its state in the address, and `columns` may be a function
 * of the answer. The element has the latest answer as `page`, and `reload` fetches it again.
 */
export async function list(visit, { name, path, query = {}, columns, empty = "None.", limit = 50, keys = [] }) {
  const state = (key) => read()[`${name}.${key}`];
  const filter = make("input", {
    type: "search", placeholder: "Filter", ariaLabel: `Filter ${name}`, value: state("filter") ?? "",
  });
  const [range, rows, turns] = [make("span.faint"), make("div"), make("div.row")];
  const tools = make("div.row", filter, range);
  const box = make("div.list", { id: name }, tools, keys, rows, turns);
  let loading, drawn, typing;

  async function change(changes, how) {
    update(Object.fromEntries(Object.entries(changes).map(([key, value]) => [`${name}.${key}`, value])), how);
    await box.reload();
    if (box.getBoundingClientRect().top < 0) box.scrollIntoView();
  }

  function heading({ title, sort, kind }) {
    if (!sort) return title;
    const [first, second] = kind === "number" ? [`-${sort}`, sort] : [sort, `-${sort}`];
    const arrow = { [sort]: " ▲", [`-${sort}`]: " ▼" }[state("sort")] ?? "";
    return button(title + arrow, () => change({ sort: state("sort") === first ? second : first, page: "" }),
      { className: arrow ? "sort sorted" : "sort", title: `Sort by ${title.toLowerCase()}` });
  }

  function draw(page, place) {
    const { total, offset, items } = page;
    const turn = (text, to, disabled) => button(text, () => change({ page: to > 1 && to }), { disabled });
    tools.hidden = total < 2 && !state("filter");
    fill(range, items.length > 0 && `${number(offset + 1)} to ${number(offset + items.length)} of ${number(total)}`);
    fill(rows, total
      ? table(typeof columns === "function" ? columns(page) : columns, items, heading)
      : make("p.faint", state("filter") ? "Nothing matches the filter." : empty));
    fill(turns, total > limit && [
      turn("Previous", place - 1, place === 1), turn("Next", place + 1, offset + limit >= total),
      make("span.faint", `Page ${number(place)} of ${number(Math.ceil(total / limit))}`),
    ]);
  }

  async function load() {
    loading?.abort();
    const signal = AbortSignal.any([visit.signal, (loading = new AbortController()).signal]);
    const place = Math.max(parseInt(state("page")) || 1, 1);
    const asked = { ...query, filter: state("filter"), sort: state("sort"), offset: (place - 1) * limit, limit };
    const page = (box.page = await ask(signal, path, asked));
    if (place > 1 && !page.items.length) {
      update({ [`${name}.page`]: "" }, { replace: true });
      return load();
    }
    // Drawing the same again would lose the user's selection and focus.
    if (drawn !== (drawn = JSON.stringify([asked, page]))) draw(page, place);
  }

  box.reload = () => load().catch((error) => {
    drawn = null;
    if (error instanceof Refusal) fill(rows, make("p.bad", error.message));
    else if (error.name !== "AbortError") throw error;
  });
  filter.oninput = () => {
    clearTimeout(typing);
    const apply = () => change({ filter: filter.value.trim(), page: "" }, { replace: true });
    typing = setTimeout(() => visit.signal.aborted || apply(), TYPING_MS);
  };
  await load();
  return box;
}
