// Loads the study's report, and wires its controls.
let shown = null;
let drawing = Promise.resolve();

// One after another, so that a new report never pulls a chart from under Plotly.
const inTurn = (work) => (drawing = drawing.then(work).catch(reportError));

async function drawCharts() {
  if (!shown) return;
  for (const draw of [drawPanels, drawLayers, drawGate, drawSweep]) await draw(shown);
}

// Buttons of which one is pressed at a time. The first starts out so.
function offer(name, choose) {
  const buttons = [...element.querySelectorAll(`button[data-${name}]`)];
  for (const button of buttons) {
    button.onclick = () => {
      for (const other of buttons) other.setAttribute("aria-pressed", other === button);
      choose(button.dataset[name]);
    };
  }
  buttons[0]?.onclick();
}

function show(reply) {
  shown = reply;
  for (const chart of element.querySelectorAll(".an-chart")) Plotly.purge(chart);
  // The server has escaped every value in it.
  find(".an-report").innerHTML = reply.html;
  nowShowing(reply.report.study);
  paintKeys();
  offer("measure", (measure) => {
    for (const table of element.querySelectorAll("table[data-measure]")) table.hidden = table.dataset.measure !== measure;
  });
  offer("sweep", (name) => {
    chooseSweep(reply, name);
    inTurn(() => drawSweep(shown));
  });
  find(".an-slider input")?.addEventListener("input", () => inTurn(() => drawSweep(shown)));
  for (const button of element.querySelectorAll("[data-figure]")) button.onclick = () => savePanels(reply, button.dataset.figure);
  find(".an-download").onclick = () => download(`${reply.report.study}-report.json`, JSON.stringify(reply.report, null, 2), "application/json");
  return drawCharts();
}

onTheme(() => inTurn(drawCharts));
followStudy(async () => {
  const reply = await fetchView({});
  if (reply && reply.html !== shown?.html) inTurn(() => show(reply));
});
