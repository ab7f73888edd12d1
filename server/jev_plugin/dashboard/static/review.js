import { answerCard, outcomesOf, stateCard } from "./answers.js";
import { api } from "./api.js";
import { callLink, columns, el, empty, hint, present, row, tag } from "./dom.js";

export async function review(scope, id, signal) {
  const queue = new Queue({ ...scope, call_id: id });
  await queue.advance();
  document.addEventListener("keydown", (event) => queue.onKey(event), { signal });
  const { calls: runs } = await api("calls", { ...scope, filter: "runs", limit: 5 });
  const others = runs.filter((run) => run.id !== id && !run.error).map((run) => el("a", { href: `#/review/${encodeURIComponent(run.id)}` }, run.id));
  return [queue.node, others.length > 0 && row(el("span", { class: "quiet" }, "Review a run's items:"), others)];
}

class Queue {
  node = el("div", { class: "stack" });
  waiting = [];
  skipped = new Set();
  saved = 0;

  constructor(terms) {
    this.terms = terms;
  }

  async advance() {
    if (!this.waiting.length) {
      const { entries } = await api("queue", { ...this.terms, skipped: this.skipped.size });
      this.waiting = entries.filter((entry) => !this.skipped.has(entry.ref ?? entry.id));
    }
    Object.assign(this, { entry: this.waiting.shift(), expected: new Map(), question: 0, problem: null });
    this.note = el("input", { placeholder: "Note (n)", "aria-label": "Note" });
    this.draw();
  }

  onKey(event) {
    if (!this.entry || this.isBusy || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
    if (event.target === this.note) {
      if (event.key === "Enter" || event.key === "Escape") this.note.blur();
      return;
    }
    if (event.key === "Enter" && event.target.matches("a, button")) return;
    const names = Object.keys(this.entry.answers);
    const outcome = outcomesOf(this.entry.answers[names[this.question]])[Number(event.key) - 1];
    const move = (step) => () => this.focusOn((this.question + step + names.length) % names.length);
    const action = outcome ? () => this.pick(this.question, outcome.value) : {
      c: () => this.save("correct"), p: () => this.save("partial"), w: () => this.save("incorrect"), Enter: () => this.save(),
      s: () => this.skip(), n: () => this.note.focus(), j: move(1), k: move(-1), ArrowDown: move(1), ArrowUp: move(-1),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }

  focusOn(question) {
    this.question = question;
    this.draw();
  }

  pick(question, outcome) {
    const names = Object.keys(this.entry.answers);
    this.expected.set(names[question], outcome);
    this.focusOn(Math.min(question + 1, names.length - 1));
  }

  skip() {
    this.skipped.add(this.entry.ref ?? this.entry.id);
    return this.attempt(() => this.advance());
  }

  save(verdict) {
    const { entry } = this;
    const given = { verdict, note: this.note.value || undefined, expected: this.expected.size ? Object.fromEntries(this.expected) : undefined };
    // What is shown is a correction, so "correct" repeats that correction. On its own it would restore Jev's answer.
    if (verdict === "correct" && entry.is_corrected) Object.assign(given, { verdict: undefined, expected: { ...entry.decisions, ...given.expected } });
    const target = entry.run_id ? { run_id: entry.run_id, items: [{ ref: entry.ref, ...given }] } : { id: entry.id, ...given };
    return this.attempt(async () => {
      if (!verdict && !given.expected) throw new Error("Pick the right answer first, or give a verdict.");
      await api("review", { ...target, audit: entry.audit });
      this.saved += 1;
      if (entry.is_named) location.hash = `#/call/${encodeURIComponent(entry.id)}`;
      else await this.advance();
    });
  }

  async attempt(step) {
    if (this.isBusy) return;
    this.isBusy = true;
    try {
      await step();
    } catch (error) {
      this.problem = error.message;
      this.draw();
    }
    this.isBusy = false;
  }

  draw() {
    const { entry } = this;
    const progress = el("span", { class: "quiet push", role: "status" }, `${this.saved} reviewed`);
    if (!entry) {
      this.node.replaceChildren(row(progress), empty("Nothing left to review", "New calls appear here, the least certain first."));
      return;
    }
    const cards = Object.entries(entry.answers).map(([name, answer], n) => {
      const card = answerCard(name, entry.questions[name], answer,
        { label: this.expected.get(name), decision: entry.decisions[name], onpick: (outcome) => this.pick(n, outcome) });
      card.classList.toggle("current", n === this.question);
      return card;
    });
    const button = (key, text, onclick) => el("button", { onclick }, el("kbd", {}, key), ` ${text}`);
    this.node.replaceChildren(...present([
      row(el("h1", {}, callLink(entry.run_id ?? entry.id, entry.ref ?? entry.id)), entry.audit ? tag("random audit") : !entry.is_named && tag("least certain", "warn"), progress),
      row(button("c", "Correct", () => this.save("correct")), button("p", "Partly right", () => this.save("partial")), button("w", "Wrong", () => this.save("incorrect")),
        button("Enter", "Save picks", () => this.save()), button("s", "Skip", () => this.skip()), this.note),
      this.problem && el("p", { class: "bad", role: "alert" }, this.problem),
      columns(el("div", { class: "stack" }, stateCard(entry.ref ? "Item" : "State", entry.state), entry.context != null && stateCard("Context", entry.context)),
        el("div", { class: "stack" }, cards)),
      hint("A number picks the right answer; j and k move between questions. Try not to skip audit items, since only they give an unbiased accuracy."),
    ]));
  }
}
