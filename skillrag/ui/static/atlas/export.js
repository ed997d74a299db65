// The selection as a file, and the map as a figure.
function exportedRecords() {
  const { map, table } = state;
  return state.selected.map((row) => ({
    ...Object.fromEntries(Object.keys(table.columns).map((name) => [name, row[name]])),
    ...(map && { x: map.x[row.index], y: map.y[row.index] }),
  }));
}

function csvField(value) {
  if (typeof value === "number") return value;
  // A spreadsheet would run text that starts like a formula. Where it expects semicolons or tabs
  // between cells, it ignores these quotes, and a cell may start in the middle of the text.
  const text = value.replace(/(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${text.replaceAll('"', '""')}"`;
}

function exportSelection(format) {
  const [records, name] = [exportedRecords(), `${state.table.study}-failures.${format}`];
  if (format === "jsonl") return download(name, records.map((record) => `${JSON.stringify(record)}\n`).join(""), "application/jsonl");
  const header = Object.keys(records[0] ?? state.table.columns);
  const lines = [header, ...records.map((record) => Object.values(record).map(csvField))];
  // Without the byte order mark, Excel misreads UTF-8.
  download(name, `\ufeff${lines.map((fields) => `${fields.join(",")}\r\n`).join("")}`, "text/csv");
}

function sourceLine() {
  const { title, layer, trustworthiness } = state.map;
  return `${title} of layer ${layer} of ${state.table.model.split("/").pop()}, fitted without labels. Trustworthiness ${trustworthiness.value.toFixed(2)}.`;
}

function exportFigure(format) {
  const facet = facetNamed(state.colour);
  const points = pointTraces();
  if (facet.scale) points[1].marker.colorbar = { title: { text: facet.title }, thickness: 12, len: 0.5, outlinewidth: 0 };
  const title = `${counted(state.selected.length, "failure state")} of the study ${state.table.study}`;
  const layout = {
    ...mapLayout("#1f2937", "white"),
    title: { text: plain(title), subtitle: { text: plain(sourceLine()) }, x: 0.02 },
    showlegend: !facet.scale,
    legend: { title: { text: facet.title }, itemsizing: "constant" },
    margin: { l: 20, r: 20, t: 90, b: 20 },
  };
  const name = `${state.table.study}-${state.map.projection}-${facet.name}`;
  return saveFigure(name, format, [densityTrace(), ...points], layout, { width: 1200, height: 800 });
}
