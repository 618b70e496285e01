// What gr.File lacks: pasted files, dropped directories, and skipping a file that cannot be sent,
// which would fail the whole upload. A zone is the column that `create_file_input` builds.

const MAX_LISTED_FILES = 5;
const POLL_INTERVAL_MS = 50;

function createFileList(files) {
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  return transfer.files;
}

async function findProblem(file, maxBytes) {
  if (file.size > maxBytes) return `${file.name} is over ${maxBytes / 1e6} MB`;
  return file.slice(0, 1).arrayBuffer().then(
    () => null,
    () => `${file.name} cannot be read`,
  );
}

/** Passes the usable `files` to the zone's gr.File, and lists the others. */
async function addFiles(zone, files) {
  const notice = zone.querySelector(".skipped-files");
  const maxBytes = Number(notice.dataset.maxBytes);
  const problems = await Promise.all(files.map((file) => findProblem(file, maxBytes)));
  const skipped = problems.filter(Boolean);
  const remainder = skipped.length > MAX_LISTED_FILES ? `; and ${skipped.length - MAX_LISTED_FILES} more` : "";
  notice.textContent = skipped.length ? `Left out: ${skipped.slice(0, MAX_LISTED_FILES).join("; ")}${remainder}.` : "";
  const usableFiles = files.filter((_, index) => !problems[index]);
  if (!usableFiles.length) return;
  // Gradio removes its input while an upload runs.
  while (!zone.querySelector("[type=file]")) await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
  const input = zone.querySelector("[type=file]");
  input.files = createFileList(usableFiles);
  input.dispatchEvent(new CustomEvent("change", { detail: { isValidated: true } }));
  zone.dispatchEvent(new CustomEvent("filesadded", { bubbles: true, detail: usableFiles }));
}

/** Resolves to the files under a dropped entry, without hidden ones. */
async function listFiles(entry) {
  if (entry.isFile) return new Promise((resolve) => entry.file((file) => resolve([file]), () => resolve([])));
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const children = await new Promise((resolve) => reader.readEntries(resolve, () => resolve([])));
    if (!children.length) return files;
    for (const child of children) if (!child.name.startsWith(".")) files.push(...(await listFiles(child)));
  }
}

async function listDroppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const lists = items.map((item) => (item.webkitGetAsEntry()?.isDirectory ? listFiles(item.webkitGetAsEntry()) : [item.getAsFile()]));
  return (await Promise.all(lists)).flat();
}

/** The One post tab accepts files anywhere. */
function findZone(target) {
  const postZone = document.getElementById("post-files");
  return target.closest?.(".upload-zone") ?? (postZone?.offsetParent ? postZone : null);
}

function handleChange(event) {
  if (event.target.type !== "file" || event.detail?.isValidated) return;
  event.stopPropagation();
  addFiles(findZone(event.target), [...event.target.files]);
}

async function handleDrop(event) {
  const zone = findZone(event.target);
  if (!zone || !event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  event.stopPropagation();
  event.target.dispatchEvent(new DragEvent("dragleave", { bubbles: true }));
  addFiles(zone, await listDroppedFiles(event.dataTransfer));
}

document.addEventListener("change", handleChange, { capture: true });
document.addEventListener("drop", handleDrop, { capture: true });
document.addEventListener("dragover", (event) => {
  if (findZone(event.target) && event.dataTransfer.types.includes("Files")) event.preventDefault();
});
document.addEventListener("paste", (event) => {
  const [zone, files] = [findZone(event.target), [...event.clipboardData.files]];
  // Word and Excel copy their text together with an image of it.
  if (!zone || !files.length || event.clipboardData.types.includes("text/rtf")) return;
  // A copied post can hold its text as well, which still goes to the text box.
  const text = event.clipboardData.getData("text/plain");
  if (!text || text === files[0].name) event.preventDefault();
  addFiles(zone, files);
});

Object.assign((window.gramufen ??= {}), { addFiles });
