// The small map. `props.groups` holds the recorded points, `props.regions` the names of its parts,
// and `props.value` the trajectories on show: one as `path`, or several named ones as `paths`.
const plot = element.querySelector(".sr-map");
const config = {
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["zoomIn2d", "zoomOut2d", "autoScale2d"]],
};
const DASHES = ["dot", "solid", "dash", "dashdot", "longdash"];
const SIDES = ["middle left", "top center", "middle right", "bottom center"];
let drawn;

function pathTraces({ name, path }, order, several) {
  const { ink, paper, accent } = theme();
  const along = (field) => path.map((point) => point[field]);
  const colour = order % 2 ? accent : ink;
  const line = { color: colour, width: several ? 2 : 1.5, dash: DASHES[order % DASHES.length] };
  const rounds = {
    mode: "lines+markers+text",
    name: "trajectory",
    showlegend: false,
    legendgroup: `path${order}`,
    cliponaxis: false,
    x: along("x"),
    y: along("y"),
    text: along("label"),
    // Rounds often land together, so their numbers take different sides.
    textposition: path.map((_, i) => SIDES[i % 4]),
    textfont: { color: colour, size: 13, weight: 700, shadow: `0 0 3px ${paper}` },
    hovertext: along("hover").map((text) => (name ? `<b>${plain(name)}</b><br>${text}` : text)),
    hoverinfo: "text",
    line,
    marker: { color: along("colour"), symbol: along("symbol"), size: 17, line: { color: colour, width: 2 } },
  };
  // The key shows the line alone: a marker would hide its style.
  const key = { mode: "lines", name: plain(name), legend: "legend2", legendgroup: `path${order}`, x: [null], y: [null], line };
  return name && path.length ? [key, rounds] : [rounds];
}

// A name stands beside its region, towards the middle, where it is least likely to hide points.
function regionNames(regions, groups) {
  const xs = groups.flatMap((group) => group.x);
  const middle = (xs.reduce((a, b) => Math.min(a, b), Infinity) + xs.reduce((a, b) => Math.max(a, b), -Infinity)) / 2;
  const { ink, paper, muted } = theme();
  return regions.map(({ x, y, facts }) => ({
    x,
    y,
    text: plain(facts[0]),
    xanchor: x > middle ? "right" : "left",
    ax: x > middle ? -60 : 60,
    ay: x > middle ? 0 : 22,
    arrowhead: 0,
    arrowwidth: 1,
    arrowcolor: muted,
    font: { color: ink, size: 12, shadow: `0 0 3px ${paper}` },
  }));
}

function draw() {
  const groups = JSON.parse(props.groups ?? "[]");
  const paths = copy(props.value?.paths ?? [{ path: props.value?.path ?? [] }]);
  const regions = JSON.parse(props.regions ?? "[]");
  const state = JSON.stringify([theme().ink, groups, regions, paths]);
  if (state === drawn) return Promise.resolve();
  drawn = state;
  // Without points there is only an empty frame, and the caption says why.
  plot.style.display = groups.length ? "" : "none";
  const several = paths.length > 1;
  const count = groups.reduce((sum, group) => sum + group.x.length, 0);
  const recorded = groups.map((group) => ({
    mode: "markers",
    name: group.name,
    x: group.x,
    y: group.y,
    customdata: group.ids.map((id) => ({ id })),
    hovertext: group.hover,
    hoverinfo: "text",
    marker: { color: group.colour, symbol: group.symbol, size: Math.min(9, markerSize(count)), opacity: several || group.faint ? 0.45 : 0.8 },
  }));
  const layout = {
    ...themedLayout(),
    uirevision: groups.map((group) => group.x[0]).join(),
    annotations: regionNames(regions, groups),
    dragmode: "pan",
    margin: { l: 8, r: 8, t: 8, b: 8 },
    legend: { orientation: "h", x: 0.5, xanchor: "center", y: 0, yanchor: "top", traceorder: "normal" },
    legend2: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemwidth: 40, traceorder: "normal" },
    xaxis: { visible: false },
    yaxis: { visible: false },
  };
  const trajectories = paths.flatMap((path, order) => pathTraces(path, order, several));
  const traces = [...recorded, ...trajectories].map((trace) => ({ ...trace, type: count > MOST_AS_SVG ? "scattergl" : "scatter" }));
  return Plotly.react(plot, traces, layout, config);
}

draw().then(() => {
  plot.on("plotly_click", (click) => {
    const point = click.points[0].customdata;
    if (point) send({ action: "open", question: point.id });
  });
  watch(["value", "groups", "regions"], draw);
  onTheme(draw);
  keepFitted(plot);
  draw();
});
