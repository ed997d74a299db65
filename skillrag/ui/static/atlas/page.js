// Loads the study, and wires the controls to the map, the table and the summary.
const all = (selector) => [...element.querySelectorAll(selector)];
const openRow = (row) => state.table.run && openRun(state.table.study, row.id, state.table.run);

function redraw() {
  if (!state.table) return;
  select();
  if (find(".at-search").value !== state.search) find(".at-search").value = state.search;
  drawLegend();
  drawSummary();
  drawTable();
  drawDetail();
  hover(null);
  return drawMap();
}

function focusOn(row) {
  state.focus = row;
  const [x, y] = row && hasPlace(row) ? pixelsOf(row) : [0, 0];
  if (x < 0 || y < 0 || x > plot.clientWidth || y > plot.clientHeight) zoom(0);
  drawOverlay();
  drawDetail();
  revealFocus();
}

// What was last asked for, which the map on show may not have caught up with.
let wanted = {};

async function load(change = {}) {
  const sameStudy = state.study === chosenStudy();
  wanted = { ...(sameStudy && !("benchmarks" in change) ? wanted : { projection: wanted.projection }), ...change };
  const same = sameStudy && Boolean(wanted.benchmarks) === (state.table.kind === "benchmarks");
  if (wanted.projection) press("[data-projection]", ({ projection }) => projection === wanted.projection);
  const reply = await fetchView({ ...wanted, table: state.table?.version });
  if (!reply) {
    if (find(".sv").dataset.state === "failed" && sameStudy) drawControls(find(".at-no-map").textContent);
    return;
  }
  find(".at-sources").hidden = !reply.has_benchmarks;
  const moved = !same || ["turn", "layer", "projection"].some((name) => reply.map?.[name] !== state.map?.[name]) || reply.map?.x[0] !== state.map?.x[0];
  if (!reply.table && !moved) return drawControls(reply.why_no_map);
  if (!same) clearSelection();
  if (reply.table && reply.table.kind !== state.table?.kind) Object.assign(state, { colour: null, sort: null });
  if (reply.table) takeTable(reply.table);
  Object.assign(state, { study: reply.study, map: reply.map });
  if (moved && state.map) fitView();
  // The lassoed points stay selected, but an outline belongs to the map that it was drawn on.
  if (moved && state.lasso) state.lasso.outline = null;
  drawControls(reply.why_no_map);
  nowShowing(state.study);
  await redraw();
}

function press(selector, isPressed) {
  for (const button of all(selector)) button.setAttribute("aria-pressed", isPressed(button.dataset));
}

function drawControls(whyNoMap) {
  const { table, map } = state;
  // The default turn is left unnamed, since a growing study may gain a better one.
  wanted = { projection: map?.projection, layer: map?.layer, turn: map?.turn === table.turns[0] ? null : map?.turn, benchmarks: Number(table.kind === "benchmarks") };
  drawWords();
  press("[data-turn]", ({ turn }) => turn === map?.turn);
  press("[data-benchmarks]", ({ benchmarks }) => Number(benchmarks) === wanted.benchmarks);
  find(".at-turns").hidden = table.turns.length < 2;
  find(".at-listing").hidden = listsAll() || !table.columns.gate.includes("accepted");
  find(".at-colour").replaceChildren(...table.facets.map((facet) => new Option(facet.title, facet.name, false, facet.name === state.colour)));
  find(".at-layer").replaceChildren(...table.layers.map((layer) => new Option(layer, layer, false, layer === map?.layer)));
  press("[data-projection]", ({ projection }) => projection === map?.projection);
  for (const control of all(".at-layer, [data-projection], [data-figure]")) control.disabled = !map;
  find(".at").classList.toggle("at-mapless", !map);
  Object.assign(find(".at-no-map"), { hidden: Boolean(map), textContent: whyNoMap });
  find(".at-source").textContent = map ? sourceLine() : "";
  find(".at-source").title = "Whether neighbours on the map are neighbours as states: 1 if all are, and 0.5 by chance. The contours show where points crowd.";
  const unplaced = map ? state.everyRow.filter((row) => !hasPlace(row)).length : 0;
  const notes = [
    table.warning,
    unplaced && `The map lacks ${unplaced.toLocaleString("en")} of these, for which there are no such hidden states.`,
    table.kind === "run" && table.run !== "skill" && `This study did not run the method skill, so these are the failures of ${table.run}.`,
    table.finished < table.planned && `${table.finished} of ${counted(table.planned, "question")} are recorded so far.`,
  ].filter(Boolean);
  find(".at-running").hidden = !notes.length;
  find(".at-running span").textContent = notes.join(" ");
  find(".at-running button").hidden = table.finished >= table.planned;
}

function drawWords() {
  const { table, map } = state;
  const model = table.model.split("/").pop();
  for (const part of all("[data-kind]")) part.hidden = part.dataset.kind !== table.kind;
  // The benchmarks ship without their text or their runs.
  find(".at-opens").hidden = !table.run;
  find(".at-search").placeholder = table.run ? "Search questions and answers" : "Search the ids";
  const reader = model && table.layers.length ? `${model} read them` : "no model has read them, so suspicion rests on the words that an answer shares with its passages";
  find(".at-who").textContent = table.writer ? `They were written by ${table.writer}, and ${reader}.` : "";
  find(".at-mapped").hidden = !map;
  find(".at-when").textContent = map?.turn === "check" ? "as it checked the passages" : table.writer ? "as it read the answer" : "as it answered";
  const caveat = table.router && `The ${table.router === "observer" ? "observer" : `“${table.router}” router`} reads hidden states to choose a skill, so grouping by skill proves nothing.`;
  const scale = "On this scale, called purity, 0 is chance and 1 means that all of a point's neighbours are like it.";
  const findings = map?.separates ? [make("b", {}, map.separates), ` ${[scale, map.among_failures, caveat, map.similar_failures].filter(Boolean).join(" ")}`] : [];
  find(".at-separates").replaceChildren(...findings);
}

function onClick(selector, act) {
  for (const button of all(selector)) button.onclick = () => state.table && act(button.dataset, button);
}

let typing;
find(".at-search").oninput = (event) => {
  state.search = event.target.value;
  clearTimeout(typing);
  typing = setTimeout(redraw, 120);
};
find(".at-colour").onchange = (event) => {
  state.colour = event.target.value;
  redraw();
};
find(".at-layer").onchange = (event) => load({ layer: Number(event.target.value) });
onClick("[data-projection]", ({ projection }) => load({ projection }));
// Each turn opens on its own default layer.
onClick("[data-turn]", ({ turn }) => load({ turn, layer: null }));
onClick("[data-benchmarks]", ({ benchmarks }) => load({ benchmarks: Number(benchmarks) }));
find(".at-listing input").onchange = (event) => {
  state.withAccepted = event.target.checked;
  redraw();
};
onClick(".at-running button", () => load());
onClick("[data-zoom]", (data) => zoom(Number(data.zoom)));
onClick("[data-figure]", ({ figure }) => exportFigure(figure));
onClick("[data-export]", (data) => exportSelection(data.export));
onClick("[data-drag]", ({ drag }) => {
  view.drag = drag;
  press("[data-drag]", (data) => data.drag === drag);
  drawMap();
});
onClick(".at-words", (_, button) => {
  view.words = !view.words;
  button.setAttribute("aria-pressed", view.words);
  drawMap();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !element.offsetWidth) return;
  // The browser would empty the search box, and the selection with it.
  if (event.target.matches(".at-search")) event.preventDefault();
  if (state.focus) focusOn(null);
});
onTheme(drawMap);
followStudy(load);
