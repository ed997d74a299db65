// The selection as a file, and the map as a figure.
function exportedRecords() {
  const [{ map, table }, selection] = [state, describeSelection()];
  return state.selected.map((row) => ({
    ...Object.fromEntries(Object.keys(table.columns).map((name) => [name, row[name]])),
    ...(map && { x: map.x[row.index], y: map.y[row.index], layer: map.layer, projection: map.projection, turn: map.turn }),
    study: table.study,
    selection,
  }));
}

function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run text that starts like a formula. Where it expects semicolons or tabs
  // between cells, it ignores these quotes, and a cell may start in the middle of the text.
  const text = value.replace(/(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
  return `"${text.replaceAll('"', '""')}"`;
}

function fileName(what) {
  const { map, table, selected, rows } = state;
  const part = selected.length < rows.length && `${selected.length}-of-${rows.length}`;
  return [table.study, what, part, map && `${map.projection}-layer-${map.layer}`, map?.turn === "check" && "check"].filter(Boolean).join("-");
}

function exportSelection(format) {
  const [records, name] = [exportedRecords(), `${fileName(`${rowNoun()}s`)}.${format}`];
  if (format === "jsonl") return download(name, records.map((record) => `${JSON.stringify(record)}\n`).join(""), "application/jsonl");
  const header = Object.keys(records[0] ?? state.table.columns);
  const lines = [header, ...records.map((record) => Object.values(record).map(csvField))];
  // Without the byte order mark, Excel misreads UTF-8.
  download(name, `\ufeff${lines.map((fields) => `${fields.join(",")}\r\n`).join("")}`, "text/csv");
}

function sourceLine() {
  return `${mapName()}, in ${state.table.model.split("/").pop()}, placed without labels. Trustworthiness ${state.map.trustworthiness.value.toFixed(2)}.`;
}

function exportFigure(format) {
  const facet = facetNamed(state.colour);
  const points = pointTraces();
  if (facet.scale) points.at(-1).marker.colorbar = { title: { text: facet.title }, thickness: 12, len: 0.5, outlinewidth: 0 };
  const title = `${counted(state.selected.length, rowNoun())} of the study ${state.table.study}`;
  const layout = {
    ...mapLayout("#1f2937", "white", 1000, 670),
    title: { text: plain(title), subtitle: { text: `Selected: ${plain(describeSelection())}.<br>${plain(sourceLine())}` }, x: 0.02 },
    showlegend: !facet.scale,
    legend: { title: { text: facet.title }, itemsizing: "constant" },
    margin: { l: 20, r: 20, t: 110, b: 20 },
  };
  return saveFigure(fileName(facet.name), format, [densityTrace(), ...points], layout, { width: 1200, height: 800 });
}
