// Gradio runs this when the map mounts, and provides `element`, `props`, `watch` and `trigger`.
// `props.groups` holds the recorded points, and `props.value.path` the trajectory on show.
const plot = element.querySelector(".sr-map");
const copy = (data) => JSON.parse(JSON.stringify(data));
const config = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtons: [["zoomIn2d", "zoomOut2d", "autoScale2d"]],
};
let drawn;

function draw() {
  const style = getComputedStyle(element);
  const ink = style.getPropertyValue("--body-text-color").trim();
  const paper = style.getPropertyValue("--body-background-fill").trim();
  const groups = copy(props.groups ?? []);
  const path = copy(props.value?.path ?? []);
  const state = JSON.stringify([ink, groups, path]);
  if (state === drawn) return Promise.resolve();
  drawn = state;
  const along = (field) => path.map((point) => point[field]);
  const recorded = groups.map((group) => ({
    type: "scatter",
    mode: "markers",
    name: group.name,
    x: group.x,
    y: group.y,
    customdata: group.ids,
    hovertext: group.hover,
    hoverinfo: "text",
    marker: { color: group.colour, symbol: group.symbol, size: 9, opacity: 0.8 },
  }));
  const trajectory = {
    type: "scatter",
    mode: "lines+markers+text",
    name: "trajectory",
    showlegend: false,
    cliponaxis: false,
    x: along("x"),
    y: along("y"),
    text: along("label"),
    // Rounds often land together, so their numbers take different sides.
    textposition: path.map((_, i) => ["middle left", "top center", "middle right", "bottom center"][i % 4]),
    textfont: { color: ink, size: 13, weight: 700, shadow: `0 0 3px ${paper}` },
    hovertext: along("hover"),
    hoverinfo: "text",
    line: { color: ink, width: 1.5, dash: "dot" },
    marker: { color: along("colour"), symbol: along("symbol"), size: 17, line: { color: ink, width: 2 } },
  };
  const layout = {
    uirevision: groups.map((group) => group.x[0]).join(),
    dragmode: "pan",
    hovermode: "closest",
    margin: { l: 8, r: 8, t: 8, b: 8 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: ink, family: style.fontFamily, size: 12 },
    hoverlabel: { align: "left", bgcolor: paper, font: { color: ink } },
    modebar: { bgcolor: "rgba(0,0,0,0)", color: "#8b93a1", activecolor: ink },
    legend: { orientation: "h", x: 0.5, xanchor: "center", y: 0, yanchor: "top" },
    xaxis: { visible: false },
    yaxis: { visible: false },
  };
  return Plotly.react(plot, [...recorded, trajectory], layout, config);
}

draw().then(() => {
  plot.on("plotly_click", (click) => {
    const id = click.points[0].customdata;
    if (id !== undefined) trigger("point_click", { id });
  });
  watch(["value", "groups"], draw);
  // The page turns dark by a class on its body.
  new MutationObserver(draw).observe(document.body, { attributeFilter: ["class"] });
  draw();
});
