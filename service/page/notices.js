// Messages that stay in sight, in every view, until the user dismisses them.

import { button, fill, make } from "./dom.js";

const tray = document.querySelector("#notices");
const refusals = new Map(); // notice -> its lines, which outlast a reload
const remember = () => sessionStorage.setItem("refusals", JSON.stringify([...refusals.values()]));

export class Notice {
  #body = make("div");
  #element = make("div.notice", button("Dismiss", () => this.dismiss()), this.#body);

  /** `kind` is "news", "question" or "refusal". The last two are listed first. */
  show(kind, ...content) {
    fill(this.#body, content);
    this.#element.className = `notice ${kind}`;
    this.#element.role = kind === "news" ? "status" : "alert";
    if (kind === "news") return this.#element.isConnected || tray.append(this.#element);
    tray.prepend(this.#element);
    tray.scrollTop = 0;
  }

  refuse([heading, ...lines], ...controls) {
    this.show("refusal", make("p", make("strong", heading)), lines.map((line) => make("p", line)), controls);
    refusals.set(this, [heading, ...lines]);
    remember();
  }

  get dismissed() {
    return !this.#element.isConnected;
  }

  dismiss() {
    this.#element.remove();
    refusals.delete(this);
    remember();
  }
}

export function clearNotices() {
  tray.replaceChildren();
  refusals.clear();
  remember();
}

for (const lines of JSON.parse(sessionStorage.getItem("refusals")) ?? []) new Notice().refuse(lines);
