
// Sorting and filtering. The controls are made here, so a page without scripts has no dead ones.

// A browser takes seconds to lay out a table of thousands of rows, so the rest wait for a click.
const FIRST_ROWS = 500;
const collator = new Intl.Collator("en", { numeric: true });
let words = [];

const counted = (english, count) => WORDS[english].replace("{}", count.toLocaleString("en"));
const matches = (text) => words.every((word) => text.includes(word));
const textOf = (nodes) => nodes.map((node) => node?.textContent ?? "").join(" ").toLowerCase();

// A number, some text, or null for a cell with neither. A size among parameters is only text.
function sortKey(cell) {
  if (!cell?.textContent || cell.matches(".remark, .repeat")) return null;
  if (cell.dataset.v) return Number(cell.dataset.v);
  const size = /^([\d,.]+) (?:([kKMGTPE])(i?))?B$/.exec(cell.textContent);
  if (!size) return cell.textContent;
  const power = size[2] ? "KMGTPE".indexOf(size[2].toUpperCase()) + 1 : 0;
  return size[1].replaceAll(",", "") * (size[3] ? 1024 : 1000) ** power;
}

// Empty cells come last in either direction.
function compareKeys(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  if (typeof a !== typeof b) return typeof a === "number" ? -1 : 1;
  return direction * (typeof a === "number" ? a - b : collator.compare(a, b));
}

// Touches only what changes, as each change makes the browser work.
function reorder(parent, before, after) {
  if (after.every((item, i) => item === before[i])) return;
  for (const item of before) item.element.remove();
  for (const item of after) parent.append(item.element);
}

function setClass(element, name, on) {
  if (element.classList.contains(name) !== on) element.classList.toggle(name);
}

class Table {
  column = 0;
  direction = 0; // 1 rises, -1 falls, and 0 is the report's own order.
  limit = FIRST_ROWS;

  constructor(frame) {
    this.frame = frame;
    this.heading = frame.closest("section")?.firstElementChild;
    const next = frame.nextElementSibling;
    this.footnotes = next?.matches(".footnotes") ? next : null;
  }

  // On a large page the table is text in a <noscript> until it is wanted.
  build() {
    if (this.table) return;
    const text = this.frame.querySelector("noscript")?.textContent;
    if (text) this.frame.innerHTML = text;
    this.frame.classList.remove("waiting");
    const table = (this.table = this.frame.firstElementChild);
    this.headers = [...table.querySelectorAll("thead th")];
    this.groups = this.placed = [...table.tBodies].map((element) => {
      const rows = [...element.children].map((row) => ({ element: row, matched: true }));
      const title = rows[0]?.element.querySelector("th") ? rows.shift().element : null;
      return { element, title, rows, placed: rows };
    });
    this.more = make("button", { className: "more", hidden: true });
    this.more.onclick = () => {
      this.limit = Infinity;
      this.show();
    };
    (this.footnotes ?? this.frame).after(this.more);
    if (this.groups.length > 1 || this.groups[0]?.rows.length > 1) this.addSortButtons();
    this.show();
  }

  addSortButtons() {
    const repeatable = this.frame.matches(".results");
    for (const [column, header] of this.headers.slice(0, repeatable ? -1 : undefined).entries()) {
      const button = make("button", { textContent: header.textContent });
      if (!button.textContent) button.ariaLabel = column === 0 ? WORDS.name : WORDS.interval;
      header.replaceChildren(button);
      header.onclick = () => this.sortBy(column);
    }
  }

  sortBy(column) {
    const turns = column === this.column && this.direction !== 0;
    this.direction = turns ? (this.direction > 0 ? -1 : 0) : 1;
    this.column = column;
    for (const header of this.headers) header.removeAttribute("aria-sort");
    if (this.direction !== 0) {
      this.headers[column].ariaSort = this.direction > 0 ? "ascending" : "descending";
    }
    this.arrange();
    this.show();
  }

  // Rows are sorted within their group, and groups by the first row that the filter leaves.
  arrange() {
    for (const open of this.table.querySelectorAll('.repeat [aria-expanded="true"]')) open.click();
    const { column, direction } = this;
    const sorted = (items, keyOf) => {
      if (direction === 0) return items;
      for (const item of items) item.key = keyOf(item);
      return [...items].sort((a, b) => compareKeys(a.key, b.key, direction));
    };
    for (const group of this.groups) {
      const rows = sorted(group.rows, (row) => sortKey(row.element.children[column]));
      reorder(group.element, group.placed, rows);
      group.placed = rows;
    }
    const groups = sorted(this.groups, ({ title, placed }) =>
      column === 0 && title ? title.textContent : (placed.find((row) => row.matched)?.key ?? null),
    );
    reorder(this.table, this.placed, groups);
    this.placed = groups;
  }

  // A row answers to its section's heading, its group's title, its cells and its notes in full.
  readRows() {
    const notes = this.headers.findIndex((header) => header.textContent === WORDS.notes);
    const footnotes = [...(this.footnotes?.children ?? [])];
    const byMark = new Map(footnotes.map((note) => [note.firstChild.textContent, note]));
    for (const { title, rows } of this.groups) {
      for (const row of rows) {
        const cells = [...row.element.children].filter((cell) => cell.className !== "repeat");
        const marks = cells[notes]?.textContent.split(",") ?? [];
        row.text = textOf([this.heading, title, ...cells, ...marks.map((m) => byMark.get(m))]);
      }
    }
    this.isRead = true;
  }

  // Returns the number of rows that match.
  filter() {
    this.build();
    if (!this.isRead) this.readRows();
    for (const group of this.groups) {
      for (const row of group.rows) row.matched = matches(row.text);
    }
    this.arrange();
    const count = this.show();
    for (const part of [this.frame, this.footnotes]) if (part) setClass(part, "out", count === 0);
    return count;
  }

  show() {
    let count = 0;
    let shown = 0;
    for (const group of this.placed) {
      const before = count;
      const isLate = count >= this.limit;
      for (const row of group.placed) {
        setClass(row.element, "out", !row.matched);
        // A case is never cut in two, but one long list is.
        const waits = count >= this.limit && !group.title;
        setClass(row.element, "late", waits && !isLate);
        count += row.matched;
        shown += row.matched && !waits && !isLate;
      }
      setClass(group.element, "out", count === before);
      setClass(group.element, "late", isLate);
    }
    this.more.hidden = shown === count;
    this.more.textContent = counted("Show all {} rows", count);
    return count;
  }
}

const tables = new Map([...document.querySelectorAll(".table")].map((f) => [f, new Table(f)]));
const approach = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && tables.get(entry.target).build()),
  { rootMargin: "200px" },
);
for (const [frame, table] of tables) {
  if (frame.firstElementChild.matches("noscript")) {
    frame.classList.add("waiting");
    approach.observe(frame);
  } else {
    table.build();
  }
}
addEventListener("beforeprint", () => tables.forEach((table) => table.build()));

const openedByFilter = new Set();

function filterPage(text) {
  words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const active = words.length > 0;
  for (const details of openedByFilter) details.open = false;
  openedByFilter.clear();
  const wanted = new Set();
  let total = 0;
  for (const table of tables.values()) {
    const count = table.filter();
    const details = table.frame.closest("details");
    if (details) setClass(details, "out", count === 0);
    if (count === 0) continue;
    total += count;
    wanted.add(table.frame.closest("section"));
    if (active && details && !details.open) {
      details.open = true;
      openedByFilter.add(details);
    }
  }
  // A plot stays with the rows of its section, or by its own caption.
  const withRows = new Set(wanted);
  for (const plot of document.querySelectorAll(".plots figure")) {
    const section = plot.closest("section");
    const stays = withRows.has(section) || matches(textOf([...plot.firstElementChild.children]));
    setClass(plot, "out", !stays);
    if (stays) wanted.add(section);
  }
  // Backwards, as the heading of a run stays if any part of it does.
  let partStays = false;
  for (const section of [...document.querySelectorAll("section")].reverse()) {
    const isPart = section.firstElementChild.matches("h3");
    const prose = textOf([...section.querySelectorAll("h2, h3, p, h3 ~ dl > *")]);
    const stays = wanted.has(section) || matches(prose) || (!isPart && partStays);
    setClass(section, "out", !stays);
    partStays = isPart && (partStays || stays);
  }
  // A label stays if any of its points does.
  for (const part of document.querySelectorAll(".roofline :is(circle, [data-about])")) {
    const heading = textOf([part.closest("section").firstElementChild]);
    const points = (part.dataset.about ?? part.textContent).toLowerCase().trim().split("\n");
    setClass(part, "out", !points.some((point) => matches(`${heading} ${point}`)));
  }
  setClass(document.body, "filtered", active);
  return active ? counted(total === 1 ? "{} row" : "{} rows", total) : "";
}

if (tables.size > 0) {
  const input = make("input", { type: "search", placeholder: WORDS["Filter rows"] });
  const count = make("output");
  input.ariaLabel = input.placeholder;
  input.oninput = () => {
    count.textContent = filterPage(input.value);
    // The address keeps the filter, for a link or a reload.
    const address = new URL(location);
    address.searchParams.set("filter", input.value);
    if (words.length === 0) address.searchParams.delete("filter");
    history.replaceState(null, "", address);
  };
  document.querySelector("h1").after(make("div", { className: "filter" }));
  document.querySelector(".filter").append(count, input);
  input.value = new URLSearchParams(location.search).get("filter") ?? "";
  if (input.value) count.textContent = filterPage(input.value);
}
