// The table. Only the rows in sight exist, so its cost does not grow with the study.
const scroller = find(".at-scroll");
const ROW_HEIGHT = 34;
const COLUMN_TITLES = { id: "Question", question: "Question", attempt: "Answer" };
const COLUMNS = {
  run: ["question", "round", "attempt", "confidence", "routed_skill", "result"],
  benchmarks: ["id", "round", "evidence", "confidence", "routed_skill", "result"],
  planted: ["question", "evidence", "attempt", "confidence"],
  logged: ["question", "attempt", "confidence", "observed_evidence", "routed_skill", "result"],
};

function shownColumns() {
  const usual = COLUMNS[state.table.kind].filter((name) => COLUMN_TITLES[name] || facetNamed(name));
  // The column that colours the map is always among them, and a lesser one makes room for it.
  return usual.includes(state.colour) ? usual : [...usual.filter((_, i) => usual.length < 6 || i !== (state.table.kind === "logged" ? 3 : 2)), state.colour];
}

const glyph = (category) => make("i", { class: "at-glyph", style: `color:${category.colour}`, "aria-hidden": true }, category.glyph);

function cell(row, column) {
  const facet = facetNamed(column);
  if (facet?.scale) return make("span", { class: "at-level", style: `--level:${100 * row.confidence}%` }, row.confidence.toFixed(2));
  const marked = facet && (column === state.colour || column === "routed_skill");
  return make("span", {}, marked && glyph(categoryOf(row, facet)), String(row[column]));
}

function sortBy(column) {
  const direction = state.sort?.column === column ? state.sort.direction : 0;
  state.sort = direction < 0 ? null : { column, direction: direction ? -1 : 1 };
  select();
  drawTable();
  find(`th.at-${column} button`).focus();
}

function drawTable() {
  const heading = (column) => {
    const direction = state.sort?.column === column ? state.sort.direction : 0;
    const title = COLUMN_TITLES[column] ?? facetNamed(column).title;
    const order = ["descending", "none", "ascending"][direction + 1];
    return make("th", { class: `at-${column}`, "aria-sort": order }, make("button", { onclick: () => sortBy(column) }, title));
  };
  find(".at-table thead").replaceChildren(make("tr", {}, ...shownColumns().map(heading), make("th", { class: "at-open" })));
  scroller.scrollTop = 0;
  drawRows();
  revealFocus();
}

function drawRows() {
  const { selected } = state;
  const columns = shownColumns();
  const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT) - 8);
  const shown = selected.slice(first, first + 30);
  const gap = (count) => make("tr", { style: `height:${count * ROW_HEIGHT}px`, "aria-hidden": true });
  const line = (row) =>
    make(
      "tr",
      {
        "data-index": row.index,
        onclick: (event) => (event.detail > 1 || event.target.closest("button") ? openRow(row) : focusOn(row)),
        onmouseenter: () => hover(row),
        onmouseleave: () => hover(null),
      },
      ...columns.map((column) => make("td", { class: `at-${column}`, title: row[column] }, cell(row, column))),
      make("td", { class: "at-open" }, state.table.run && make("button", { class: "sv-link", tabindex: -1 }, "Open")),
    );
  const nothing = make("tr", {}, make("td", { colspan: columns.length, class: "sr-muted" }, state.rows.length ? "Nothing matches." : "No attempt has failed after a search."));
  const lines = selected.length ? shown.map(line) : [nothing];
  find(".at-table tbody").replaceChildren(gap(first), ...lines, gap(Math.max(0, selected.length - first - shown.length)));
  markFocus();
}

function markFocus() {
  for (const line of scroller.querySelectorAll("[data-index]")) {
    line.setAttribute("aria-selected", Number(line.dataset.index) === state.focus?.index);
  }
}

function revealFocus() {
  const top = state.selected.indexOf(state.focus) * ROW_HEIGHT;
  const room = scroller.clientHeight - 2 * ROW_HEIGHT;
  if (top >= 0 && (top < scroller.scrollTop || top > scroller.scrollTop + room)) scroller.scrollTop = top - room / 2;
  markFocus();
}

scroller.addEventListener("scroll", () => state.table && drawRows());
scroller.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.target !== scroller) return;
  if (event.key === "Enter" && state.focus) openRow(state.focus);
  if (!step) return;
  event.preventDefault();
  focusOn(state.selected[state.selected.indexOf(state.focus) + step] ?? state.focus);
});
