// The browser's part of the events in post_tab.py.

const PANEL_ID = "post-result";
const DRAFT_KEY = "gramufen-draft";
const find = (selector) => document.querySelector(selector);
const sentFiles = new Map(); // By name, to send again if the server has lost them.
let isResending = false;

function invalidatePost() {
  if (find(`#${PANEL_ID} [data-request]`)) gramufen.resetPanel(PANEL_ID, "The post has changed. Press Check for its result.");
}

/** Returns the request's number. */
function startCheck() {
  find("#post-files .skipped-files").textContent = "";
  const requestNumber = gramufen.resetPanel(PANEL_ID, "Checking…", "busy");
  const { top } = find("#post-output").getBoundingClientRect();
  const isBelowForm = top > find("#post-form").getBoundingClientRect().top + 1;
  if (top < 0 || isBelowForm) find("#post-output").scrollIntoView({ block: "start" });
  return requestNumber;
}

/** Rejects if the server is down. A failed event would make Gradio reload the page, without its inputs. */
async function pingServer() {
  await fetch(new URL("gradio_api/app_id", document.baseURI));
}

function saveDraftIfChecking() {
  if (find(`#${PANEL_ID} .message.busy`)) sessionStorage.setItem(DRAFT_KEY, find("#post-text textarea").value);
}

/** Returns the update for the text box. */
function restoreDraft() {
  const text = sessionStorage.getItem(DRAFT_KEY);
  if (!text) return { __type__: "update" };
  sessionStorage.removeItem(DRAFT_KEY);
  gramufen.resetPanel(PANEL_ID, "The page was reloaded during a check. The text is back: add any files again, and press Check.");
  return text;
}

function checkIfFilled(text, references) {
  if (text?.trim() || references?.length) find("#check").click();
}

/** Returns the update for the gr.File, which is emptied before its files are sent again. */
function resendIfExpired(update, references) {
  const files = (references ?? []).map((reference) => sentFiles.get(reference.orig_name));
  if (!update.isExpired || !files.length || !files.every(Boolean)) return { __type__: "update" };
  isResending = true;
  setTimeout(() => gramufen.addFiles(find("#post-files"), files));
  return null;
}

function checkIfResent() {
  if (isResending) find("#check").click();
  isResending = false;
}

function appendText(words) {
  const textBox = find("#post-text textarea");
  textBox.value = `${textBox.value}\n${words}`.trim();
  textBox.dispatchEvent(new Event("input", { bubbles: true }));
  textBox.focus();
}

// gr.Textbox takes Shift+Enter to submit. Here it breaks the line, and Ctrl+Enter submits.
function handleEnter(event) {
  if (event.key !== "Enter" || !event.target.matches("#post-text textarea")) return;
  event.stopPropagation();
  if (event.type === "keydown" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    find("#check").click();
  }
}

for (const type of ["keydown", "keypress"]) document.addEventListener(type, handleEnter, { capture: true });
// The `input` event of gr.Textbox misses pasted and deleted text.
document.addEventListener("input", ({ target }) => {
  if (target.matches("#post-text textarea")) invalidatePost();
});
window.addEventListener("pagehide", saveDraftIfChecking);
document.addEventListener("filesadded", ({ target, detail: files }) => {
  if (target.id !== "post-files") return;
  for (const file of files) sentFiles.set(file.name, file);
  invalidatePost();
});
document.addEventListener("click", ({ target }) => {
  if (target.matches(".correct-words")) appendText(target.dataset.words);
});

Object.assign((window.gramufen ??= {}), {
  invalidatePost,
  startCheck,
  pingServer,
  restoreDraft,
  checkIfFilled,
  resendIfExpired,
  checkIfResent,
});
