// Elements and formats. Text from the project only ever becomes text nodes.

const shown = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** make("p.faint", {title}, ...children). Children that are false, null or "" are left out. */
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...shown(children));
  return element;
}

export const fill = (element, ...children) => element.replaceChildren(...shown(children));
export const section = (title, ...content) => make("section", make("h2", title), content);
export const button = (text, onclick, more) => make("button", { type: "button", onclick, ...more }, text);
export const dotted = (...parts) => shown(parts).flatMap((part, k) => (k ? [" · ", part] : [part]));

/** Runs what a click or a form starts, with its control off meanwhile. */
export const action = (work) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  control.disabled = true;
  try {
    await work();
  } finally {
    control.disabled = false;
  }
};

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const number = (value, decimals = 0) =>
  value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
/** Rounded down, so that only the whole reads 100%. */
export const percent = (share) => `${Math.floor(100 * share + 1e-6)}%`;
export const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;
export const some = (names, most = 5) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");
export const shortened = (text, most = 300) => (text.length > most ? `${text.slice(0, most)}…` : text);
