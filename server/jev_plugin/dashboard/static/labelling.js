// The keyboard of the labelling form. Letters only ever search, so typing an option's name saves nothing by accident.

const DOUBLE_TAP_MS = 250; // nobody reads an item this fast

const page = document.getElementById("page");
let lastSave = { key: null, at: 0 };

const questionsOf = (form) => [...form.querySelectorAll("fieldset")];
const optionsOf = (question) => [...question.querySelectorAll(".option")];
const firstUnanswered = (form) => questionsOf(form).find((question) => !question.querySelector(":checked"));
const unsavedPicks = () => [...page.querySelectorAll("#labels input:checked:not(:default)")];
const comparable = (text) => text.toLocaleLowerCase().replace(/[_-]/g, " ");
const wordsOf = (option) => comparable(option.querySelector(".words").textContent);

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
    option.hidden = !words.split(" ").every((word) => wordsOf(option).includes(word));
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
  const isAmending = !("savesItself" in form.dataset);
  const next = isAmending ? question.nextElementSibling : firstUnanswered(form);
  if (next) next.querySelector(".finder, #save").focus();
  else form.requestSubmit();
}

// A pick on this item is taken back before the item that was saved.
function undo() {
  const pick = unsavedPicks().at(-1);
  if (!pick) return page.querySelector("#undo")?.click();
  const question = pick.closest("fieldset");
  for (const input of question.querySelectorAll(".option input")) input.checked = input.defaultChecked;
  highlight(question, question.querySelector(".option:has(:checked)"));
  question.querySelector(".finder").focus();
}

function actionOf(event) {
  const { key } = event;
  const target = document.activeElement;
  const withControl = event.ctrlKey || event.metaKey;
  const form = page.querySelector("#labels");
  if (withControl && key === "z" && !target.value) return undo;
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
  if (keyed) return () => choose(keyed);
  // A wrong key would otherwise stay in the box, and turn the next key into a search.
  const isWrongKey =
    key.length === 1 && !optionsOf(question).some((option) => wordsOf(option).includes(comparable(key)));
  return isWrongKey ? () => {} : null;
}

// After a click on the item's text nothing has the focus. Typing then goes back to the question.
function regainFocus({ key, target, ctrlKey, metaKey, altKey }) {
  const form = page.querySelector("#labels");
  const isTyping = /^\S$/u.test(key) && !ctrlKey && !metaKey && !altKey;
  if (form && isTyping && !target.matches("input, select"))
    (firstUnanswered(form) ?? form).querySelector(".finder").focus();
}

// A key that is held down or tapped twice acts once, and not again on the next item.
document.addEventListener("keydown", (event) => {
  regainFocus(event);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step && event.target.matches(".finder")) {
    event.preventDefault();
    return moveHighlight(event.target.closest("fieldset"), step);
  }
  const action = actionOf(event);
  const isDoubleTap = event.key === lastSave.key && event.timeStamp - lastSave.at < DOUBLE_TAP_MS;
  const isRepeat = (event.repeat || isDoubleTap) && (event.key === "Enter" || event.key.length === 1);
  if (action || (isRepeat && page.querySelector("#labels"))) event.preventDefault();
  if (!action || isRepeat || page.inert) return;
  action();
  if (page.inert) lastSave = { key: event.key, at: event.timeStamp };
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
  const dropsChange = event.target.closest("a") && unsavedPicks().length;
  if (dropsChange && !confirm("Leave without saving this item?")) event.preventDefault();
  const option = event.target.closest(".option");
  const isRepeat = event.detail > 1 && event.target.closest(".option, form[method=post] button");
  if (option || isRepeat) event.preventDefault();
  if (option && !isRepeat) choose(option);
});
