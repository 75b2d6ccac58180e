// A row's "repeat" button shows its command in a line below, selected and ready to copy.
document.addEventListener("click", (event) => {
  const button = event.target.closest(".repeat button");
  if (!button) return;
  const row = button.closest("tr");
  const wasOpen = button.getAttribute("aria-expanded") === "true";
  button.setAttribute("aria-expanded", !wasOpen);
  if (wasOpen) {
    row.nextElementSibling.remove();
    return;
  }
  const cell = row.parentElement.insertRow(row.sectionRowIndex + 1).insertCell();
  cell.className = "command";
  cell.colSpan = [...row.cells].reduce((sum, each) => sum + each.colSpan, 0);
  const code = cell.appendChild(document.createElement("code"));
  code.textContent = button.title;
  getSelection().selectAllChildren(code);
});

// A point's values appear under its chart, since a touch screen shows no tooltips.
document.addEventListener("pointerover", ({ target }) => {
  if (!target.matches("circle")) return;
  target.closest("figure").querySelector("output").textContent = target.textContent;
});
