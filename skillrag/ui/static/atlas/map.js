// The atlas's map. Plotly draws the points; what follows the pointer goes on an overlay, which is cheap.
const plot = find(".at-plot");
const overlay = find(".at-overlay");
const view = { drag: "lasso", words: true, x: null, y: null, hovered: null };

const FAINT = { colour: "#8b93a1", symbol: "star", glyph: "★" };

const mapName = () => `${state.map.title} of layer ${state.map.layer}${state.map.turn === "check" ? " while checking" : ""}`;
const faintRows = () => state.everyRow.filter((row) => isFaint(row) && hasPlace(row));

function fitView() {
  const padded = (byRow, before, after) => {
    const values = byRow.filter(Number.isFinite);
    const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    const size = high - low || 1;
    return [low - before * size, high + after * size];
  };
  // More room at the top, where the tools are.
  Object.assign(view, { x: padded(state.map.x, 0.1, 0.1), y: padded(state.map.y, 0.12, 0.2) });
}

function zoom(factor) {
  const scaled = ([low, high]) => [-1, 1].map((side) => (low + high) / 2 + (side * factor * (high - low)) / 2);
  if (factor) Object.assign(view, { x: scaled(view.x), y: scaled(view.y) });
  else fitView();
  drawMap();
}

function confidenceRange() {
  return [0, Math.ceil(10 * state.rows.reduce((most, row) => Math.max(most, row.confidence), 0.1)) / 10];
}

function pointTraces() {
  const facet = facetNamed(state.colour);
  const size = markerSize(state.everyRow.length);
  const trace = (rows, marker, more) => ({
    mode: "markers",
    x: rows.map((row) => state.map.x[row.index]),
    y: rows.map((row) => state.map.y[row.index]),
    customdata: rows.map((row) => row.index),
    hoverinfo: "none",
    marker: { size, opacity: 0.88, ...marker },
    ...more,
  });
  const chosen = new Set(state.selected);
  const [rows, others] = [true, false].map((side) => state.rows.filter((row) => hasPlace(row) && chosen.has(row) === side));
  const backdrop = trace(others, { color: "#8b93a1", opacity: 0.25, size: 0.7 * size }, { hoverinfo: "skip", showlegend: false });
  const accepted = faintRows();
  const faint = trace(accepted, { color: FAINT.colour, symbol: FAINT.symbol, opacity: 0.4 }, { name: `accepted (${accepted.length})`, legendrank: 99 });
  if (facet.scale) {
    const [cmin, cmax] = confidenceRange();
    const colorscale = facet.scale.map((colour, i) => [i / (facet.scale.length - 1), colour]);
    return [backdrop, faint, trace(rows, { color: rows.map((row) => row.confidence), colorscale, cmin, cmax }, { showlegend: false })];
  }
  const groups = facet.categories.map((category, legendrank) => {
    const members = rows.filter((row) => categoryOf(row, facet) === category);
    return trace(members, { color: category.colour, symbol: category.symbol }, { name: `${plain(category.name)} (${members.length})`, legendrank });
  });
  // The rarest go on top, where they can be seen.
  return [backdrop, faint, ...groups.sort((a, b) => b.x.length - a.x.length)];
}

function densityTrace() {
  return {
    type: "contour",
    ...state.map.density,
    contours: { start: 0.1, end: 0.9, size: 0.2, coloring: "fill" },
    // Each band is painted over the one below, so one faint colour deepens toward the peaks.
    colorscale: [[0, "rgba(129,140,190,0)"], [0.1, "rgba(129,140,190,0.055)"], [1, "rgba(129,140,190,0.055)"]],
    line: { width: 0.6, color: "rgba(129,140,190,0.25)" },
    showscale: false,
    showlegend: false,
    hoverinfo: "skip",
  };
}

// How far a label must move so that the map's edge does not cut it. A letter is about 6.5 pixels wide.
function labelShift(x, lines, width) {
  const [[centre], half] = [toPixels(x, 0, width), 4 + 3.25 * Math.max(...lines.map((line) => line.length))];
  if (centre < 0 || centre > width) return 0;
  return Math.max(0, half - centre) - Math.max(0, centre + half - width);
}

// A name that would cover an earlier one is left out until the map is zoomed in.
function regionsInSight(width, height) {
  const boxes = [];
  return state.map.regions.filter(({ x, y, facts }) => {
    const [across, down] = toPixels(x, y, width, height);
    const box = { x: across + labelShift(x, facts, width), y: down, width: 6.2 * Math.max(...facts.map((it) => it.length)), height: 15 * facts.length };
    const covers = (other) => 2 * Math.abs(box.x - other.x) < box.width + other.width && 2 * Math.abs(box.y - other.y) < box.height + other.height;
    return !boxes.some(covers) && boxes.push(box);
  });
}

function mapLayout(ink, paper, width, height) {
  const annotations = (view.words ? regionsInSight(width, height) : []).map(({ x, y, facts }) => ({
    x,
    y,
    text: [`<b>${plain(facts[0])}</b>`, ...facts.slice(1).map(plain)].join("<br>"),
    xshift: labelShift(x, facts, width),
    showarrow: false,
    font: { color: ink, size: 12, shadow: [2, 2, 3, 3, 5].map((blur) => `0 0 ${blur}px ${paper}`).join() },
  }));
  return { annotations, xaxis: { visible: false, range: [...view.x] }, yaxis: { visible: false, range: [...view.y] } };
}

async function drawMap() {
  if (!state.map) return;
  const { ink, paper, accent } = theme();
  const layout = {
    ...themedLayout(),
    ...mapLayout(ink, paper, plot.clientWidth, plot.clientHeight),
    dragmode: view.drag,
    selections: [],
    newselection: { line: { color: accent } },
    showlegend: false,
    margin: { l: 0, r: 0, t: 0, b: 0 },
  };
  // Plotly offers its lasso only over something that it could select.
  const points = onCanvas() ? [{ x: [view.x[0]], y: [view.y[0]], mode: "markers", opacity: 0, hoverinfo: "skip" }] : pointTraces();
  const first = !plot.data;
  await Plotly.react(plot, [densityTrace(), ...points], layout, { displayModeBar: false, scrollZoom: true, doubleClick: false, showTips: false });
  if (first) listenToMap();
  drawCanvas();
  drawOverlay();
}

function toPixels(x, y, width = plot.clientWidth, height = plot.clientHeight) {
  const share = (value, [low, high]) => (value - low) / (high - low);
  return [share(x, view.x) * width, (1 - share(y, view.y)) * height];
}

const placer = (width, height) => (row) => toPixels(state.map.x[row.index], state.map.y[row.index], width, height);
const pixelsOf = placer();

// A ray from a point inside crosses the outline an odd number of times.
function encloses({ x: xs, y: ys }, row) {
  const [x, y] = [state.map.x[row.index], state.map.y[row.index]];
  if (!hasPlace(row)) return false;
  let inside = false;
  for (let i = 0, j = xs.length - 1; i < xs.length; j = i++) {
    if (ys[i] > y !== ys[j] > y && x < xs[i] + ((xs[j] - xs[i]) * (y - ys[i])) / (ys[j] - ys[i])) inside = !inside;
  }
  return inside;
}

// The lasso's outline, the path of the question in focus, and a ring on the row under the pointer.
function drawOverlay() {
  overlay.replaceChildren();
  if (!state.map) return;
  const add = (tag, attributes, text = "") => {
    const node = overlay.appendChild(document.createElementNS(overlay.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
  };
  const outline = state.lasso?.outline;
  if (outline) add("polygon", { points: outline.x.map((x, i) => toPixels(x, outline.y[i])).join(" ") });
  const path = state.focus ? state.everyRow.filter((row) => row.id === state.focus.id && hasPlace(row)) : [];
  add("polyline", { points: path.map(pixelsOf).join(" ") });
  for (const row of new Set([...path, view.hovered].filter((row) => row && hasPlace(row)))) {
    const [cx, cy] = pixelsOf(row);
    add("circle", { cx, cy, r: row === state.focus ? 11 : 9, class: row === state.focus ? "at-focus" : "" });
    if (path.length > 1 && path.includes(row)) add("text", { x: cx + 12, y: cy - 9 }, row.round);
  }
}

function hover(row, withTip) {
  const tip = find(".at-tip");
  view.hovered = row;
  tip.hidden = !(row && withTip);
  drawOverlay();
  if (tip.hidden) return;
  tip.replaceChildren(make("p", {}, titleOf(row)), make("p", { class: "sr-muted" }, `Round ${row.round} · `, cell(row, state.colour)));
  const [x, y] = pixelsOf(row);
  tip.style.left = `${Math.max(4, Math.min(x - tip.offsetWidth / 2, plot.clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${y > tip.offsetHeight + 20 ? y - tip.offsetHeight - 14 : y + 16}px`;
}

function listenToMap() {
  const rowAt = (event) => state.everyRow[event.points[0].customdata];
  plot.on("plotly_hover", (event) => hover(rowAt(event), true));
  plot.on("plotly_unhover", () => hover(null));
  plot.on("plotly_click", (event) => (event.event.detail > 1 ? openRow(rowAt(event)) : focusOn(rowAt(event))));
  plot.on("plotly_selected", (event) => {
    // A plain click in lasso mode comes here too, with nothing.
    if (!event?.lassoPoints) return;
    const keys = new Set(state.everyRow.filter((row) => encloses(event.lassoPoints, row)).map((row) => row.key));
    const lasso = { keys, outline: event.lassoPoints, map: mapName() };
    // One that catches nothing is a slip of the hand.
    if (matching(null, lasso).length) state.lasso = lasso;
    // Plotly is still finishing the drag.
    setTimeout(redraw);
  });
  const followAxes = (change) => {
    for (const axis of ["x", "y"]) {
      const ends = [0, 1].map((end) => change[`${axis}axis.range[${end}]`]);
      if (ends.every(Number.isFinite)) view[axis] = ends;
    }
    drawCanvas();
    hover(null);
  };
  plot.on("plotly_relayouting", followAxes);
  plot.on("plotly_relayout", followAxes);
  // The wheel scrolls the page. With Ctrl, as a pinch sends it, it zooms.
  plot.addEventListener("wheel", (event) => event.ctrlKey || event.metaKey || event.stopPropagation(), { capture: true, passive: true });
  keepFitted(plot);
}
