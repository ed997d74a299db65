// The paper's four panels, on the same axes.
function panelTraces(panel, groups) {
  const wrapped = (text) => text.slice(0, 200).match(/.{1,42}(\s|$)|.{1,42}/g)?.map(plain).join("<br>") ?? "";
  const describe = (point) => {
    const skills = point.skills.length ? `<br>after ${plain(point.skills.join(", "))}` : "";
    return `${wrapped(point.question)}<br><b>${wrapped(point.answer)}</b> (${point.group})${skills}`;
  };
  return Object.entries(groups).map(([name, { colour, symbol }]) => {
    const points = panel.points.filter((point) => point.group === name);
    return {
      mode: "markers",
      name,
      x: field(points, "x"),
      y: field(points, "y"),
      customdata: field(points, "id"),
      hovertext: points.map(describe),
      hoverinfo: "text",
      marker: { color: colour, size: 8, symbol, opacity: 0.85 },
    };
  });
}

function panelAxis(panels, name) {
  const values = Object.values(panels).flatMap((panel) => field(panel.points, name)).sort((a, b) => a - b);
  const margin = 0.06 * (values.at(-1) - values[0]);
  return { visible: false, fixedrange: true, range: [values[0] - margin, values.at(-1) + margin] };
}

async function drawPanels({ report, groups }) {
  const { panels } = report.panels;
  for (const [letter, panel] of Object.entries(panels)) {
    const chart = find(`[data-panel="${letter}"] .an-chart`);
    if (!chart) continue;
    const layout = { xaxis: panelAxis(panels, "x"), yaxis: panelAxis(panels, "y"), margin: { l: 0, r: 0, t: 0, b: 0 } };
    if (await drawChart(chart, panelTraces(panel, groups), layout)) {
      chart.on("plotly_click", (click) => openRun(report.study, click.points[0].customdata, panel.run));
    }
  }
}

function savePanels({ report, groups }, format) {
  const { panels } = report.panels;
  const recorded = Object.entries(panels).filter(([, panel]) => panel.recorded);
  const layout = { grid: { rows: 1, columns: recorded.length, pattern: "independent", xgap: 0.05 }, annotations: [], legend: { orientation: "h", y: -0.02 }, margin: { l: 20, r: 20, t: 110, b: 50 } };
  const { questions, layer } = report.panels;
  const subtitle = `${counted(questions, "question")} to which plain retrieval finds no right answer, on one t-SNE of layer ${layer} of ${report.model.split("/").pop()}.`;
  layout.title = { text: plain(`The four panels of the study ${report.study}`), subtitle: { text: plain(subtitle) }, x: 0.012 };
  const frame = { visible: true, showticklabels: false, showgrid: false, zeroline: false, showline: true, mirror: true, linecolor: "#cbd5e1" };
  const named = new Set();
  const traces = recorded.flatMap(([letter, panel], i) => {
    const n = i ? i + 1 : "";
    for (const name of ["x", "y"]) layout[`${name}axis${n}`] = { ...panelAxis(panels, name), ...frame };
    const text = `<b>${letter}</b> ${find(`[data-panel="${letter}"] .an-title`).textContent}`;
    layout.annotations.push({ text, xref: `x${n} domain`, yref: `y${n} domain`, x: 0, y: 1, yanchor: "bottom", showarrow: false });
    const drawn = panelTraces(panel, groups).filter((trace) => trace.x.length);
    return drawn.map((trace) => ({ ...trace, xaxis: `x${n}`, yaxis: `y${n}`, showlegend: !named.has(trace.name) && Boolean(named.add(trace.name)) }));
  });
  return saveFigure(`${report.study}-panels`, format, traces, layout, { width: Math.max(900, 380 * recorded.length), height: 520 });
}
