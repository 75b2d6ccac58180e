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

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// A chart keeps its picture for paper in a template. A roofline is its own, less what the filter hid.
function save(figure) {
  const source = figure.querySelector("template")?.content ?? figure;
  const picture = source.querySelector("svg").cloneNode(true);
  for (const hidden of picture.querySelectorAll(".out")) hidden.remove();
  const subject =
    figure.querySelector("figcaption div") ?? figure.closest("section").firstElementChild.firstChild;
  const text = new XMLSerializer().serializeToString(picture);
  make("a", {
    href: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`,
    download: `${subject.textContent.trim().replace(/[^\p{L}\p{N}_]+/gu, "-").slice(0, 80)}.svg`,
  }).click();
}

for (const figure of document.querySelectorAll("figure")) {
  const button = make("button", { textContent: WORDS["Save as SVG"], onclick: () => save(figure) });
  figure.appendChild(make("footer")).append(figure.querySelector("output"), button);
}
