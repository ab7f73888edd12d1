// A state and its answers, as the call page and the review queue both show them.
import { bars } from "./charts.js";
import { card, el, hint, words } from "./dom.js";

// Each outcome with its probability: yes before no, options by likelihood, levels in order.
export function outcomesOf(answer) {
  if (answer.type === "noul") {
    const isYes = answer.noul >= 0.5;
    return [{ value: true, name: "yes", share: answer.noul, chosen: isYes }, { value: false, name: "no", share: 1 - answer.noul, chosen: !isYes }];
  }
  const entries = Object.entries(answer.probabilities);
  if (answer.type === "choice") {
    return entries.sort((a, b) => b[1] - a[1]).map(([name, share]) => ({ value: name, name, share, chosen: name === answer.choice }));
  }
  return entries.map(([level, share]) => (
    { value: Number(level), name: `${level}: ${words(answer.legend[level])}`, share, chosen: Number(level) === Math.round(answer.score) }));
}

export function answerCard(name, question, answer, { label, decision, onpick } = {}) {
  const entries = outcomesOf(answer).map((outcome, n) => ({
    label: [onpick && n < 9 && el("kbd", {}, n + 1), " ", outcome.name],
    share: outcome.share,
    text: outcome.share.toFixed(2),
    chosen: decision === undefined ? outcome.chosen : outcome.value === decision,
    labelled: outcome.value === label,
    onclick: onpick && (() => onpick(outcome.value)),
  }));
  const facts = [answer.type, answer.type === "score" && answer.score.toFixed(2), answer.confidence != null && `confidence ${answer.confidence}`];
  return card([name, el("span", { class: "quiet small" }, ` ${facts.filter(Boolean).join(" · ")}`)],
    question?.instructions && el("h2", { class: "quiet" }, words(question.instructions)), bars(entries));
}

export function stateCard(title, state) {
  if (state == null) return card(title, hint("The history did not keep this text."));
  if (typeof state !== "object" || Array.isArray(state)) return card(title, el("pre", {}, words(state)));
  return card(title, el("dl", {}, Object.entries(state).map(([name, value]) => [el("dt", {}, name), el("dd", {}, el("pre", {}, words(value)))])));
}
