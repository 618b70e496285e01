// Result panels. Each request has a number, and a panel ignores updates for any but its latest,
// so the result on screen always belongs to the inputs beside it.

const FAILURE_MESSAGE = "The server did not answer. It may be busy or restarting: wait a moment and try again.";
let requestCount = 0;

function setStatus(panel, text, className = "") {
  Object.assign(panel.querySelector("[role=status]"), { textContent: text, className: `message ${className}` });
  panel.querySelector("[role=alert]").textContent = "";
}

/** Empties the panel inside `#id`, and returns the number of its next request. */
function resetPanel(id, statusText, className) {
  const panel = document.querySelector(`#${id} .panel`);
  panel.dataset.request = ++requestCount;
  panel.querySelector(".content").replaceChildren();
  setStatus(panel, statusText, className);
  return requestCount;
}

function showError(panel, text) {
  panel.querySelector(".content").replaceChildren();
  setStatus(panel, "");
  panel.querySelector("[role=alert]").textContent = text;
}

/** Shows an error or a verdict, or adds the explanation without touching the rest. */
function updatePanel(element, { request, html, announcement, error }) {
  const panel = element.querySelector(".panel");
  if (request !== Number(panel.dataset.request)) return;
  if (error) return showError(panel, error);
  const fragment = document.createRange().createContextualFragment(html);
  const deferredParts = panel.querySelectorAll("[data-deferred]");
  if (deferredParts.length) {
    fragment.querySelectorAll("[data-deferred]").forEach((part, index) => deferredParts[index].replaceWith(part));
  } else {
    panel.querySelector(".content").replaceChildren(fragment);
    setStatus(panel, announcement, "visually-hidden");
  }
}

function reportFailure(id) {
  showError(document.querySelector(`#${id} .panel`), FAILURE_MESSAGE);
}

/** Resolves to a PNG, the only image type of the clipboard, of the first URL that decodes. */
async function convertToPng(urls) {
  try {
    const bitmap = await createImageBitmap(await (await fetch(urls[0])).blob());
    const canvas = new OffscreenCanvas(bitmap.width, bitmap.height);
    canvas.getContext("2d").drawImage(bitmap, 0, 0);
    return await canvas.convertToBlob();
  } catch (error) {
    if (urls.length === 1) throw error;
    return convertToPng(urls.slice(1));
  }
}

async function copyImage(button) {
  const urls = [button.dataset.originalUrl, button.dataset.previewUrl].filter(Boolean);
  try {
    await navigator.clipboard.write([new ClipboardItem({ "image/png": convertToPng(urls) })]);
    button.textContent = "Copied";
  } catch {
    button.textContent = "This browser will not copy it";
  }
}

document.addEventListener("click", ({ target }) => {
  if (target.matches(".copy-image")) copyImage(target);
  if (target.matches(".show-evidence")) target.closest(".result").querySelector(".evidence").focus();
});

Object.assign((window.gramufen ??= {}), { resetPanel, updatePanel, reportFailure });
