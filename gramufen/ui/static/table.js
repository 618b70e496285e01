// The browser's part of the events in ui/table/.

const find = (selector) => document.querySelector(selector);
let selectedRow = null;
let decision = null;
let shouldScrollToResults = false;

/** Calls `onSelect` when a row of the list in `element` is clicked. */
function watchRows(element, onSelect) {
  element.addEventListener("click", ({ target }) => {
    const row = target.closest("[data-row]");
    const isSelectingText = !target.matches("button") && !getSelection().isCollapsed;
    if (!row || target.closest("a") || isSelectingText) return;
    selectedRow = Number(row.dataset.row);
    onSelect();
  });
}

function getSelectedRow() {
  return selectedRow;
}

/** Returns the request's number. */
function openRow(rowNumber) {
  if (!rowNumber) return null;
  if (!find("#many-posts.row-open")) {
    find("#many-posts").classList.add("row-open");
    find("#row-back").focus();
  }
  scrollTo(0, 0);
  return gramufen.resetPanel("row-result", "Checking…", "busy");
}

/** Returns the value of the row number while no row is open. */
function closeRow(rowNumber) {
  find("#many-posts").classList.remove("row-open");
  gramufen.resetPanel("row-result", "");
  (find(`[data-row="${rowNumber}"] button`) ?? find("[data-row] button"))?.focus();
  return 0;
}

function requestScrollToResults() {
  shouldScrollToResults = true;
}

function scrollToResultsIfRequested() {
  if (shouldScrollToResults) find("#table-results").scrollIntoView({ block: "start" });
  shouldScrollToResults = false;
}

function getDecision() {
  return decision;
}

function downloadFile({ url, orig_name: name }) {
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
}

document.addEventListener("click", ({ target }) => {
  if (!target.matches(".decision button")) return;
  decision = { key: target.parentElement.dataset.key, isConfirmed: target.value === "confirm" };
  target.dispatchEvent(new Event("decision", { bubbles: true }));
});
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && !target.closest("#review :is(input, textarea)") && find("#row-back")?.offsetParent) find("#row-back").click();
});

Object.assign((window.gramufen ??= {}), {
  watchRows,
  getSelectedRow,
  openRow,
  closeRow,
  requestScrollToResults,
  scrollToResultsIfRequested,
  getDecision,
  downloadFile,
});
