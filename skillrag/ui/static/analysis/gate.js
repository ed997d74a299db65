// The gate's curves, and the slider that replays other thresholds.
const percent = (share) => (100 * share).toFixed(1).replace("-", "−");
const unitAxis = (text) => axis(text, { range: [-0.03, 1.03], dtick: 0.25, tickformat: ".0%" });
const diagonal = () => ({ x: [0, 1], y: [0, 1], mode: "lines", line: { color: theme().muted, width: 0.6 }, hoverinfo: "skip" });

async function drawGate({ report, stages }) {
  if (!find(".an-roc")) return;
  const curves = Object.entries(report.gate_curves);
  const rocs = curves.filter(([, { roc }]) => roc).flatMap(([stage, { roc }]) => {
    const hovertemplate = `${sentenceCase(stages[stage])}, at %{customdata:.2f}:<br>passes %{y:.0%} of right and %{x:.0%} of wrong<extra></extra>`;
    const { wrong_passed, right_passed, threshold } = roc.as_run;
    return [
      { x: roc.wrong_passed, y: roc.right_passed, customdata: roc.thresholds, mode: "lines", line: LINES[stage], hovertemplate },
      { x: [wrong_passed], y: [right_passed], customdata: [threshold], mode: "markers", marker: { color: LINES[stage].color, size: 10 }, hovertemplate },
    ];
  });
  await drawChart(find(".an-roc .an-chart"), [diagonal(), ...rocs], { xaxis: unitAxis("Wrong attempts passed"), yaxis: unitAxis("Right attempts passed") });
  const calibrations = curves.map(([stage, { calibration }]) => ({
    x: field(calibration, "confidence"),
    y: field(calibration, "value"),
    customdata: field(calibration, "n"),
    mode: "lines+markers",
    line: LINES[stage],
    error_y: errorBars(calibration, `${LINES[stage].color}66`),
    hovertemplate: `${sentenceCase(stages[stage])}: %{customdata} attempts,<br>%{x:.0%} confident and %{y:.0%} right<extra></extra>`,
  }));
  await drawChart(find(".an-calibration .an-chart"), [diagonal(), ...calibrations], { xaxis: unitAxis("Confidence"), yaxis: unitAxis("Attempts that were right") });
}

function chooseSweep({ report }, name) {
  const { points, method } = report.thresholds[name];
  const slider = find(".an-slider input");
  Object.assign(slider, { max: points.length - 1, value: Math.min(50, points.length - 1) });
  find(".an-limit").textContent =
    name === "loop"
      ? `One threshold for every gate of ${method}; the diamond is the run as recorded.` +
        (points.length <= 100 ? ` Above ${points.at(-1).threshold.toFixed(2)} it would need rounds that were never run.` : "")
      : "Keep the closed-book answer, or search once; the diamond is always searching.";
}

async function drawSweep({ report }) {
  const name = find('[data-sweep][aria-pressed="true"]')?.dataset.sweep;
  if (!name) return;
  const { points, baseline } = report.thresholds[name];
  const [slider, chart] = [find(".an-slider input"), find(".an-threshold .an-chart")];
  const chosen = points[slider.value];
  find(".an-slider output").value = slider.ariaValueText = chosen.threshold.toFixed(2);
  const fact = (title, it) => [make("dt", {}, title), make("dd", {}, make("b", {}, percent(it.value)), make("small", {}, ` [${percent(it.low)}, ${percent(it.high)}]`))];
  find(".an-threshold dl").replaceChildren(...fact(`ACC (%), n = ${chosen.accuracy.n}`, chosen.accuracy), ...fact("Searches saved (%)", chosen.saved));
  const at = (some, bound = "value") => ({ x: some.map((point) => point.saved.value), y: some.map((point) => point.accuracy[bound]), hoverinfo: "skip" });
  const traces = [
    { ...at(points, "low"), mode: "lines", line: { width: 0 } },
    { ...at(points, "high"), mode: "lines", line: { width: 0 }, fill: "tonexty", fillcolor: "rgba(99,102,241,0.13)" },
    { ...at(points), mode: "lines", line: LINES.score },
    { ...at([baseline]), mode: "markers", marker: { color: theme().ink, symbol: "diamond-open", size: 11, line: { width: 1.5 } } },
    { ...at([chosen]), mode: "markers", marker: { color: LINES.score.color, size: 13, line: { color: theme().paper, width: 2 } } },
  ];
  const leftmost = Math.min(0, ...points.map((point) => point.saved.value));
  await drawChart(chart, traces, { xaxis: { ...unitAxis("Searches saved"), range: [leftmost - 0.04, 1.04] }, yaxis: unitAxis("Right answers (ACC)") });
}
