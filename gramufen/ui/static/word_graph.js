// Hovering over a word, or focusing it, highlights its edges and its neighbors.

function highlightNode(node) {
  for (const element of document.querySelectorAll(".graph .highlighted")) {
    element.classList.remove("highlighted", "active");
  }
  if (!node) return;
  const graph = node.closest(".graph");
  node.classList.add("highlighted", "active");
  for (const edge of graph.querySelectorAll(`[data-ends~="${node.dataset.index}"]`)) {
    edge.classList.add("highlighted");
    for (const index of edge.dataset.ends.split(" ")) {
      graph.querySelector(`[data-index="${index}"]`).classList.add("highlighted");
    }
  }
}

function findNode(element) {
  return element?.closest?.(".graph .node");
}

document.addEventListener("pointerover", (event) => {
  highlightNode(findNode(event.target) ?? findNode(document.activeElement));
});
document.addEventListener("focusin", (event) => highlightNode(findNode(event.target)));
document.addEventListener("focusout", () => highlightNode(null));

// The graph is one tab stop, and the arrow keys move along its words.
document.addEventListener("keydown", (event) => {
  const node = findNode(event.target);
  const direction = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
  if (!node || !direction) return;
  event.preventDefault();
  const graph = node.closest(".graph");
  const step = graph.classList.contains("right-to-left") ? -direction : direction;
  graph.querySelector(`[data-index="${Number(node.dataset.index) + step}"]`)?.focus();
});
