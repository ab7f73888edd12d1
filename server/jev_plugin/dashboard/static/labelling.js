// The keyboard of the labelling form. Letters only ever search, so typing an option's name saves nothing by accident.

const page = document.getElementById("page");

const questionsOf = (form) => [...form.querySelectorAll("fieldset")];
const optionsOf = (question) => [...question.querySelectorAll(".option")];
const firstUnanswered = (form) => questionsOf(form).find((question) => !question.querySelector(":checked"));
const comparable = (text) => text.toLocaleLowerCase().replace(/[_-]/g, " ");

export function startLabelling() {
  const form = page.querySelector("#labels");
  if (!form) return;
  for (const question of questionsOf(form)) {
    highlight(question, question.querySelector(".option:has(:checked)") ?? question.querySelector(".jevs"));
  }
  const finder = (firstUnanswered(form) ?? form).querySelector(".finder");
  finder.dataset.focus = "";
  finder.focus({ preventScroll: true });
}

function highlight(question, option) {
  question.querySelector(".highlighted")?.classList.remove("highlighted");
  if (!option) return;
  option.classList.add("highlighted");
  const list = option.parentElement;
  list.scrollTop = option.offsetTop - list.clientHeight / 2;
}

// The options keep their order. A name that starts with the typed text is the one that Enter takes.
function find(question, typed) {
  const words = comparable(typed).trim();
  const options = optionsOf(question);
  for (const option of options) {
    const text = comparable(option.querySelector(".words").textContent);
    option.hidden = !words.split(" ").every((word) => text.includes(word));
  }
  const shown = options.filter((option) => words && !option.hidden);
  const named = (test) => shown.find((option) => test(comparable(option.dataset.name)));
  highlight(question, named((name) => name === words) ?? named((name) => name.startsWith(words)) ?? shown[0]);
}

function moveHighlight(question, step) {
  const shown = optionsOf(question).filter((option) => !option.hidden);
  const at = shown.findIndex((option) => option.matches(".highlighted"));
  highlight(question, shown[Math.min(Math.max(at + step, 0), shown.length - 1)]);
}

function choose(option) {
  const question = option.closest("fieldset");
  option.control.checked = true;
  question.querySelector(".finder").value = "";
  find(question, "");
  highlight(question, option);
  const form = question.form;
  const next = firstUnanswered(form);
  if (!next && "savesItself" in form.dataset) form.requestSubmit();
  else (next ?? question).querySelector(".finder").focus();
}

function actionOf(event) {
  const { key } = event;
  const target = document.activeElement;
  const withControl = event.ctrlKey || event.metaKey;
  const form = page.querySelector("#labels");
  if (withControl && key === "z" && !target.value) return () => page.querySelector("#undo")?.click();
  if (!form || event.altKey || event.isComposing) return null;
  if (withControl) return key === "Enter" ? () => form.requestSubmit() : null;
  if (target.id === "note" && key === "Enter") {
    return () =>
      firstUnanswered(form) ? firstUnanswered(form).querySelector(".finder").focus() : form.requestSubmit();
  }
  if (!target.matches(".finder")) return null;

  const question = target.closest("fieldset");
  const highlighted = question.querySelector(".highlighted");
  if (key === "Enter") return () => highlighted && choose(highlighted);
  if (target.value) return null;
  if (key === "#") return () => form.note.focus();
  const keyed = optionsOf(question).find((option) => option.dataset.key === key);
  return keyed ? () => choose(keyed) : null;
}

// After a click on the item's text nothing has the focus. Typing then goes back to the question.
function regainFocus({ key, target, ctrlKey, metaKey, altKey }) {
  const form = page.querySelector("#labels");
  const isTyping = /^\S$/u.test(key) && !ctrlKey && !metaKey && !altKey;
  if (form && isTyping && !target.matches("input, select"))
    (firstUnanswered(form) ?? form).querySelector(".finder").focus();
}

// A key that is held down acts once, and not again on the next item.
document.addEventListener("keydown", (event) => {
  regainFocus(event);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && event.target.matches(".finder")) {
    event.preventDefault();
    return moveHighlight(event.target.closest("fieldset"), step);
  }
  const action = actionOf(event);
  if (action || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (action && !event.repeat && !page.inert) action();
});

page.addEventListener("input", ({ target }) => {
  if (target.matches(".finder")) find(target.closest("fieldset"), target.value);
});

// A click on an option leaves the keyboard's focus where it is.
page.addEventListener("mousedown", (event) => {
  if (event.target.closest(".option")) event.preventDefault();
});

// The second click of a double-click may land on the next item, which nobody has read.
page.addEventListener("click", (event) => {
  const option = event.target.closest(".option");
  const isRepeat = event.detail > 1 && event.target.closest(".option, form[method=post] button");
  if (option || isRepeat) event.preventDefault();
  if (option && !isRepeat) choose(option);
});
