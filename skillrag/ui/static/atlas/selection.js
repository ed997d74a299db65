// The rows, and which of them the search, the filters and the lasso leave selected.
const state = {
  study: null, // the chosen one, also while the benchmarks are on show
  table: null,
  map: null,
  everyRow: [], // by index
  rows: [], // those that are listed, in the server's order
  withAccepted: false,
  selected: [], // in the table's order
  colour: null,
  search: "",
  filters: new Map(), // a facet's name to the set of its chosen categories
  lasso: null, // { keys, outline, map }
  sort: null, // { column, direction }
  focus: null,
};

const facetNamed = (name) => state.table.facets.find((facet) => facet.name === name);
const categoryOf = (row, facet) => facet.categories[row.category[facet.name]];

function takeTable(table) {
  const { columns, facets } = table;
  const names = Object.keys(columns);
  const sorted = facets.filter((facet) => facet.categories);
  const places = sorted.map((facet) => new Map(facet.categories.map((category, i) => [category.name, i])));
  state.table = table;
  state.everyRow = columns.id.map((id, index) => {
    const row = { index, key: `${columns.round[index]} ${id}`, category: {} };
    for (const name of names) row[name] = columns[name][index];
    sorted.forEach((facet, i) => {
      row.category[facet.name] = places[i].get(String(row[facet.name])) ?? facet.categories.length - 1;
    });
    row.text = folded([id, row.question, row.attempt, row.final_answer, row.known_answers, row.diagnosis].join("\n"));
    return row;
  });
  state.focus = state.everyRow.find((row) => row.key === state.focus?.key) ?? null;
  if (!facetNamed(state.colour)) state.colour = facets[0].name;
  for (const name of state.filters.keys()) if (!facetNamed(name)) state.filters.delete(name);
}

// Of a log or a planted study, the answers that look fine are half the point.
const listsAll = () => ["logged", "planted"].includes(state.table.kind);
const isFaint = (row) => row.gate === "accepted" && !(state.withAccepted || listsAll());
const hasPlace = (row) => Number.isFinite(state.map?.x[row.index]);
const titleOf = (row) => row.question || row.id;
const rowNoun = () => (state.table.kind === "logged" ? "answer" : state.withAccepted || listsAll() ? "attempt" : "failure");

// Phones and word processors curl quotes and lengthen dashes, in searches as in documents.
function folded(text) {
  const typed = text.replace(/[‘’ʼ′]/g, "'").replace(/[“”„″]/g, '"').replace(/[\p{Pd}−]/gu, "-");
  return typed.normalize("NFKD").replace(/\p{Diacritic}/gu, "").toLowerCase();
}

// Leaving one facet's filter out shows what choosing its other categories would add.
function matching(ignoredFacet, lasso = state.lasso) {
  const words = folded(state.search).split(/\s+/).filter(Boolean);
  const filters = [...state.filters].filter(([name]) => name !== ignoredFacet).map(([name, chosen]) => [facetNamed(name), chosen]);
  return state.rows.filter(
    (row) =>
      (!lasso || lasso.keys.has(row.key)) &&
      filters.every(([facet, chosen]) => chosen.has(categoryOf(row, facet).name)) &&
      words.every((word) => row.text.includes(word)),
  );
}

const alphabetical = new Intl.Collator("en", { numeric: true }).compare;

function select() {
  state.rows = state.table.order.map((index) => state.everyRow[index]).filter((row) => !isFaint(row));
  state.selected = matching();
  if (state.focus && !isFaint(state.focus) && !state.selected.includes(state.focus)) state.focus = null;
  if (!state.sort) return;
  const { column, direction } = state.sort;
  const compare = state.rows.some((row) => typeof row[column] === "number") ? (a, b) => a - b : alphabetical;
  state.selected.sort((a, b) => direction * compare(a[column], b[column]));
}

function toggleFilter(facetName, categoryName) {
  const chosen = state.filters.get(facetName) ?? new Set();
  if (!chosen.delete(categoryName)) chosen.add(categoryName);
  if (chosen.size) state.filters.set(facetName, chosen);
  else state.filters.delete(facetName);
}

function describeSelection() {
  const parts = [
    state.lasso && `a lasso drawn on ${state.lasso.map}`,
    state.search.trim() && `search "${state.search.trim()}"`,
    ...[...state.filters].map(([name, chosen]) => `${facetNamed(name).title}: ${[...chosen].join(" or ")}`),
  ];
  return parts.filter(Boolean).join(", and ") || `every ${rowNoun()}`;
}

function clearSelection() {
  Object.assign(state, { search: "", filters: new Map(), lasso: null, focus: null });
}

// One row each for the questions whose states lie nearest to the selection's mean state.
function typicalRows(count) {
  const sketch = state.map?.sketch;
  let ranked = sketch ? state.selected.filter(hasPlace) : [];
  if (ranked.length) {
    const mean = sketch[ranked[0].index].map((_, axis) => ranked.reduce((sum, row) => sum + sketch[row.index][axis], 0) / ranked.length);
    const distance = (row) => sketch[row.index].reduce((sum, value, axis) => sum + (value - mean[axis]) ** 2, 0);
    ranked = ranked.map((row) => [distance(row), row]).sort((a, b) => a[0] - b[0]).map(([, row]) => row);
  }
  const byQuestion = new Map();
  for (const row of ranked) {
    if (byQuestion.size === count) break;
    if (!byQuestion.has(row.id)) byQuestion.set(row.id, row);
  }
  return [...byQuestion.values()];
}
