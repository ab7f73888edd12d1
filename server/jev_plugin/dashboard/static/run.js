import { api } from "./api.js";
import { bars } from "./charts.js";
import { card, columns, count, el, figures, hint, livePart, outcomeName, pager, row, select, table, tag } from "./dom.js";
import { accuracyCard } from "./overview.js";

const FILTERS = ["uncertain", "unreviewed", "reviewed", "corrected", "failed", "skipped"];

export async function run(page) {
  const { counts } = page.run;
  const { layout } = page;
  const [items, update] = livePart({ run_id: page.id, order: "input", limit: 50, excerpt: 200 }, itemTable);
  await update();
  return [
    page.warnings.map((warning) => hint(warning)),
    figures(["Judged", count(counts.judged), `of ${count(counts.total)} in ${[page.state?.source ?? "the source"].flat()[0]}`],
      ["From the cache", count(counts.cached), "cost nothing"],
      ["Failed", count(counts.failed), `${count(counts.skipped)} skipped`],
      ["Layout", layout.used, layout.check ? `check of ${layout.check.items}: ${layout.check.verdict}` : layout.why]),
    columns(page.distributions.map((each) => distribution(each, counts.judged)), page.accuracy.length > 0 && accuracyCard(page.accuracy)),
    card(null,
      row(select("Question", page.distributions.map(({ question }) => [question, question]), (question) => update({ question })),
        select("Filter", [["", "every item"], ...FILTERS.map((name) => [name, name])], (filter) => update({ filter: filter || null }))),
      items),
  ];
}

function distribution({ question, counts, uncertain, gates }, judged) {
  const facts = [`${count(uncertain)} uncertain`, ...Object.entries(gates).map(([gate, n]) => `${count(n)} ${gate}`)];
  return card(question, bars(counts.map(([label, n]) => ({ label, share: n / (judged || 1), text: count(n) }))), hint(facts.join(" · ")));
}

async function itemTable(terms, update) {
  const page = await api("items", terms);
  const paging = pager(page, terms, page.items.length, (offset) => update({ offset }));
  if (!page.question) return [table(["Item", "Why"], page.items.map((item) => [item.ref, item.error.message]), [1]), paging];
  const sorter = (title, ...orders) => {
    const at = orders.indexOf(terms.order);
    const direction = at < 0 ? null : terms.order === "top" ? "descending" : "ascending";
    return el("th", { "aria-sort": direction }, el("button", { onclick: () => update({ order: orders[(at + 1) % orders.length] }) },
      title, { descending: " ↓", ascending: " ↑" }[direction] ?? " ↕"));
  };
  const rows = page.items.map((item) => [
    item.best_chunk ?? item.ref,
    (item.p ?? item.score).toFixed(2),
    [outcomeName(item.answer), " ", "corrected_from" in item ? tag("corrected", "warn") : item.marked_wrong ? tag("marked wrong", "bad")
      : item.reviewed ? tag("reviewed", "good") : item.gate && tag(item.gate)],
    item.excerpt,
  ]);
  return [table([sorter("Item", "input"), sorter("Value", "top", "bottom"), sorter("Answer, least certain first", "uncertain"), "Text"], rows, [3]), paging];
}
