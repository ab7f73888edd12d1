// Builds the page from nodes. Stored text only ever becomes a text node, never markup.

function build(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

export const present = (nodes) => nodes.flat(3).filter((node) => node !== false && node != null);
export const el = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const count = (number) => number.toLocaleString();
export const percent = (share) => (share == null ? "–" : `${Math.round(share * 100)}%`);
export const duration = (ms) => (ms == null ? "–" : ms < 1000 ? `${Number(ms.toFixed(ms < 10 ? 1 : 0))} ms` : `${(ms / 1000).toFixed(1)} s`);
export const money = (usd) => `$${usd >= 0.1 || !usd ? usd.toFixed(2) : usd.toLocaleString("en", { maximumSignificantDigits: 2 })}`;
export const when = (ts) => new Date(ts).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
export const words = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
export const outcomeName = (outcome) => (outcome === true ? "yes" : outcome === false ? "no" : String(outcome));
export const interval = (estimate) => (estimate.interval ? `${estimate.interval.map(percent).join(" to ")}, n = ${estimate.n}` : `n = ${estimate.n}`);
export const rate = (estimate) => (estimate ? [percent(estimate.value), el("span", { class: "quiet small interval" }, ` ${interval(estimate)}`)] : "–");

export const card = (title, ...body) => el("section", { class: "card" }, title && el("h2", {}, title), body);
export const columns = (...cards) => el("div", { class: "columns" }, cards);
export const row = (...children) => el("div", { class: "row" }, children);
export const hint = (...text) => el("p", { class: "quiet small" }, text);
export const tag = (text, tone = "") => el("span", { class: `tag ${tone}` }, text);
export const verdictTag = (verdict) => verdict && tag(verdict, { correct: "good", partial: "warn", incorrect: "bad" }[verdict]);
export const callLink = (id, text = id) => el("a", { href: `#/call/${encodeURIComponent(id)}` }, text);
export const empty = (title, ...advice) => el("section", { class: "card empty" }, el("h2", {}, title), el("p", { class: "quiet" }, advice));

export const figures = (...entries) =>
  el("div", { class: "figures" }, entries.map(([label, value, detail]) =>
    el("div", { class: "card figure" }, el("span", { class: "quiet" }, label), el("strong", {}, value), el("span", { class: "quiet small" }, detail))));

export function table(headers, rows, wide = []) {
  const head = el("tr", {}, headers.map((header) => (header instanceof Node ? header : el("th", {}, header))));
  const body = rows.map((cells) => el("tr", {}, cells.map((cell, n) => el("td", { class: wide.includes(n) && "wide" }, cell))));
  return el("div", { class: "scroll" }, el("table", {}, el("thead", {}, head), el("tbody", {}, body)));
}

export const select = (label, choices, onchange) =>
  el("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) },
    choices.map(([value, text]) => el("option", { value }, text)));

export function pager({ total, next_offset: next }, { offset, limit }, shown, goTo) {
  const step = (text, to, isOff) => el("button", { disabled: isOff, onclick: () => goTo(to) }, text);
  return el("p", { class: "row" },
    el("span", { class: "quiet small" }, total ? `${count(offset + 1)} to ${count(offset + shown)} of ${count(total)}` : "Nothing matches."),
    el("span", { class: "push row" }, step("Previous", Math.max(0, offset - limit), !offset), step("Next", next, next == null)));
}

// A part of the page that is drawn again as its terms change. A slow reply never overwrites a later one.
export function livePart(terms, draw) {
  const node = el("div");
  let latest = 0;
  async function update(changes = {}) {
    const mine = ++latest;
    Object.assign(terms, { offset: 0 }, changes);
    const content = await draw(terms, update).catch((error) => [el("p", { class: "bad" }, error.message)]);
    if (mine === latest) node.replaceChildren(...present(content));
  }
  return [node, update];
}
