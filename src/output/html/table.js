/* SPDX-License-Identifier: MIT */
/* A table that can be sorted and filtered. */

const MAX_TABLE_ROWS = 500;
/* A phone shows this many of the figures, and the one that sorts the rows. */
const MAIN_FIGURES = 3;
/* page.css shows this many rows on a phone, until the reader asks for all. */
const PHONE_ROWS = 8;
const COLLATOR = new Intl.Collator("en", { numeric: true });

/* Unknown values go last in either direction. */
function compare(a, b, descending) {
  if (!isKnown(a) || !isKnown(b)) {
    return isKnown(b) - isKnown(a);
  }
  const order = typeof a === "number" && typeof b === "number" ? a - b : COLLATOR.compare(a, b);
  return descending ? -order : order;
}

function textColumn(name, label = name) {
  return { name, label, format: plain, isText: true };
}

function sentenceColumn(name, label = name) {
  return { ...textColumn(name, label), isWordy: true };
}

/* It fills the section with the id `${id}-section`. `omitted` rows are not in the page at all. */
class Table {
  constructor(id, rows, columns, omitted = 0) {
    const figures = columns.filter(column => !column.isText);

    this.table = byId(id);
    this.note = byId(`${id}-note`);
    this.filter = byId(`${id}-filter`);
    this.omitted = omitted;
    this.columns = columns;
    this.minor = new Set(figures.slice(MAIN_FIGURES));
    this.rows = rows.map(row => ({
      row,
      text: columns.filter(column => column.isText).map(({ name }) => plain(row[name]))
        .join(" ").toLowerCase(),
    }));
    this.headers = columns.map(column => this.header(column));
    this.table.tHead.rows[0].replaceChildren(...this.headers);
    this.filter.addEventListener("input", () => this.draw());
    this.more = element("button", "more");
    this.more.addEventListener("click", () => {
      this.table.parentElement.classList.add("whole");
      this.more.remove();
    });
    this.table.parentElement.after(this.more);
    byId(`${id}-section`).hidden = false;
  }

  header(column) {
    const header = element("th", column.isText ? "key" : "",
      element("button", "", column.label || column.name));

    header.title = column.help ? `${column.heading || column.label}: ${column.help}` : "";
    header.addEventListener("click", () => this.sort(column));
    return header;
  }

  sort(column) {
    this.descending = column === this.sorted ? !this.descending : !column.isText;
    this.sorted = column;
    this.rows.sort((a, b) => compare(a.row[column.name], b.row[column.name], this.descending));
    this.headers.forEach(header => header.removeAttribute("aria-sort"));
    this.headers[this.columns.indexOf(column)]
      .setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.draw();
  }

  cell(row, column) {
    const cell = element("td", column.isText ? `key ${column.isWordy ? "wordy" : "name"}` : "",
      element("bdi", "", qualified(row, column)));

    cell.title = isKnown(row[column.name]) ? row[column.name] : "unknown";
    cell.dataset.label = column.label || column.name;
    cell.classList.toggle("unknown", !isKnown(row[column.name]));
    cell.classList.toggle("minor", this.minor.has(column) && column !== this.sorted);
    return cell;
  }

  /* A pasted frame finds its own call site if the rows have that, and else its function. */
  find(typed) {
    const having = text => this.rows.filter(
      row => text.split(/\s+/).every(word => row.text.includes(word)));
    const exact = having(typed.replace(/^\?\s+|\/0x.*$/g, ""));

    return exact.length ? exact : having(functionIn(typed));
  }

  draw() {
    const typed = this.filter.value.trim().toLowerCase();
    const found = this.find(typed);
    const shown = found.slice(0, MAX_TABLE_ROWS);
    const total = typed ? `${count(found.length)} matching rows (${count(this.rows.length)} in all)`
      : `${count(found.length + this.omitted)} rows`;

    this.table.tBodies[0].replaceChildren(...shown.map(
      ({ row }) => element("tr", "", ...this.columns.map(column => this.cell(row, column)))));
    this.table.parentElement.scrollTop = 0;
    this.more.hidden = shown.length <= PHONE_ROWS;
    this.more.textContent = `Show all ${count(shown.length)} rows`;
    this.note.textContent = [
      `Showing ${count(shown.length)} of ${total}.`,
      shown.length < found.length && "Sort or filter to reach the rest.",
      this.omitted && `--limit left ${count(this.omitted)} out of this page.`,
    ].filter(Boolean).join(" ");
  }
}
