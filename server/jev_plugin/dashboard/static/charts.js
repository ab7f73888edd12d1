import { el, svg } from "./dom.js";

const HEIGHT = 220;
const EDGE = { left: 58, right: 18, top: 16, bottom: 26 };

// Draws the axes, then whatever `marks` returns for the two scales. Each axis has a range, ticks and a label function.
export function plot(description, xAxis, yAxis, marks) {
  const width = Math.min(540, innerWidth - 66);
  const scale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);
  const x = scale(xAxis.range, EDGE.left, width - EDGE.right);
  const y = scale(yAxis.range, HEIGHT - EDGE.bottom, EDGE.top);
  const anchor = (tick) => (x(tick) > width - 30 ? "end" : "middle");
  return svg("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": description },
    yAxis.ticks.map((tick) => [
      svg("line", { class: "grid", x1: EDGE.left, x2: width - EDGE.right, y1: y(tick), y2: y(tick) }),
      svg("text", { x: EDGE.left - 8, y: y(tick) + 4, "text-anchor": "end" }, yAxis.label(tick)),
    ]),
    xAxis.ticks.map((tick) => svg("text", { x: x(tick), y: HEIGHT - 6, "text-anchor": anchor(tick) }, xAxis.label(tick))),
    marks(x, y, (value, text, tone) => svg("g", { class: tone },
      svg("line", { class: "rule", x1: EDGE.left, x2: width - EDGE.right, y1: y(value), y2: y(value) }),
      svg("text", { class: "rule-label", x: EDGE.left + 4, y: y(value) - 4 }, text))));
}

export function fromZero(most, label) {
  const magnitude = 10 ** Math.floor(Math.log10(most / 4));
  const step = [1, 2, 5, 10].map((factor) => factor * magnitude).find((size) => size * 4 >= most);
  const ticks = Array.from({ length: Math.ceil(most / step) + 1 }, (_, n) => n * step);
  return { range: [0, ticks.at(-1)], ticks, label };
}

export const dot = (cx, cy, r, tone, title) => svg("circle", { class: `mark ${tone}`, cx, cy, r }, svg("title", {}, title));

export function bar({ label, share, text, chosen, labelled, onclick }) {
  const fill = el("span", { class: "fill" });
  fill.style.width = `${share * 100}%`;
  return el(onclick ? "button" : "div", { class: `bar ${chosen ? "chosen" : ""} ${labelled ? "labelled" : ""}`, onclick },
    el("span", {}, label), el("span", { class: "track" }, fill), el("span", {}, text));
}

export const bars = (entries) => el("div", { class: "bars" }, entries.map(bar));
