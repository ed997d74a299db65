// Loads the study, and wires the controls to the map, the table and the summary.
const all = (selector) => [...element.querySelectorAll(selector)];
const openRow = (row) => openRun(state.table.study, row.id, state.table.run);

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
  const [x, y] = row && state.map ? pixelsOf(row) : [0, 0];
  if (x < 0 || y < 0 || x > plot.clientWidth || y > plot.clientHeight) zoom(0);
  drawOverlay();
  drawDetail();
  revealFocus();
}

// What was last asked for, which the map on show may not have caught up with.
let wanted = {};

async function load(change = {}) {
  const same = state.table?.study === chosenStudy();
  wanted = { projection: wanted.projection, layer: same ? wanted.layer : null, ...change };
  if (wanted.projection) press("[data-projection]", ({ projection }) => projection === wanted.projection);
  const reply = await fetchView({ ...wanted, table: state.table?.version });
  if (!reply) {
    if (find(".sv").dataset.state === "failed" && same) drawControls(find(".at-no-map").textContent);
    return;
  }
  const moved = !same || ["layer", "projection"].some((name) => reply.map?.[name] !== state.map?.[name]) || reply.map?.x[0] !== state.map?.x[0];
  if (!reply.table && !moved) return drawControls(reply.why_no_map);
  if (!same) clearSelection();
  if (reply.table) takeTable(reply.table);
  state.map = reply.map;
  if (moved && state.map) fitView();
  // The lassoed points stay selected, but an outline belongs to the map that it was drawn on.
  if (moved && state.lasso) state.lasso.outline = null;
  drawControls(reply.why_no_map);
  nowShowing(state.table.study);
  await redraw();
}

function press(selector, isPressed) {
  for (const button of all(selector)) button.setAttribute("aria-pressed", isPressed(button.dataset));
}

function drawControls(whyNoMap) {
  const { table, map } = state;
  wanted = { projection: map?.projection, layer: map?.layer };
  find(".at-colour").replaceChildren(...table.facets.map((facet) => new Option(facet.title, facet.name, false, facet.name === state.colour)));
  find(".at-layer").replaceChildren(...table.layers.map((layer) => new Option(layer, layer, false, layer === map?.layer)));
  press("[data-projection]", ({ projection }) => projection === map?.projection);
  for (const control of all(".at-layer, [data-projection], [data-figure]")) control.disabled = !map;
  find(".at").classList.toggle("at-mapless", !map);
  Object.assign(find(".at-no-map"), { hidden: Boolean(map), textContent: whyNoMap });
  find(".at-source").textContent = map ? sourceLine() : "";
  find(".at-source").title = "Whether neighbours on the map are neighbours as states: 1 if all are, and 0.5 by chance. The contours show where points crowd.";
  const notes = [
    table.run !== "skill" && `This study did not run the method skill, so these are the failures of ${table.run}.`,
    table.finished < table.planned && `${table.finished} of ${counted(table.planned, "question")} are recorded so far.`,
  ].filter(Boolean);
  find(".at-running").hidden = !notes.length;
  find(".at-running span").textContent = notes.join(" ");
  find(".at-running button").hidden = table.finished >= table.planned;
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
