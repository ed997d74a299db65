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

const SWEEPS = {
  after: (method) => `Moves the gate after retrieval in the runs of ${method}. The first gate stays as recorded.`,
  before: (method) => `Moves the gate before retrieval in the runs of ${method}. The later gates stay as recorded.`,
  first_gate: () => "Keeps the answer given before any search, or else searches once. Searches are saved against always searching.",
};

function chooseSweep({ report }, name) {
  const { points, recorded } = report.thresholds[name];
  const slider = find(".an-slider input");
  slider.max = points.length - 1;
  slider.value = points.findIndex((point) => point.threshold === recorded);
}

function describeSweep(name, { method, recorded }, chosen) {
  const fact = (title, it) => [
    make("dt", {}, title, it && make("small", {}, ` n = ${it.n}`)),
    it ? make("dd", {}, make("b", {}, percent(it.value)), make("small", {}, ` [${percent(it.low)}, ${percent(it.high)}]`)) : make("dd", {}, make("b", {}, "–")),
  ];
  find(".an-threshold dl").replaceChildren(
    ...fact("Answered (%)", chosen.answered),
    ...fact("Right when answering (%)", chosen.accuracy_when_answering),
    ...fact("Right in all (%)", chosen.accuracy),
    ...fact("Searches saved (%)", chosen.saved),
  );
  const notes = [
    SWEEPS[name](method),
    `The study ran at ${recorded}.`,
    chosen.cut_short && `Here ${counted(chosen.cut_short, "run")} would search on, which was never recorded. Such runs count as declining, so more may be answered.`,
    chosen.cannot_tell && `${counted(chosen.cannot_tell, "run")} left out for want of a verdict.`,
  ];
  find(".an-limit").textContent = notes.filter(Boolean).join(" ");
}

async function drawSweep({ report }) {
  const name = find('[data-sweep][aria-pressed="true"]')?.dataset.sweep;
  if (!name) return;
  const sweep = report.thresholds[name];
  const slider = find(".an-slider input");
  const chosen = sweep.points[slider.value];
  find(".an-slider output").value = slider.ariaValueText = chosen.threshold.toFixed(2);
  describeSweep(name, sweep, chosen);
  const traces = ["answered", "accuracy_when_answering"].flatMap((measure) => {
    const at = (some, bound) => {
      const known = some.filter((point) => point[measure]);
      return { x: field(known, "threshold"), y: known.map((point) => point[measure][bound]), mode: "lines", hoverinfo: "skip" };
    };
    const { color } = LINES[measure];
    return [
      { ...at(sweep.points, "low"), line: { width: 0 } },
      { ...at(sweep.points, "high"), line: { width: 0 }, fill: "tonexty", fillcolor: `${color}22` },
      { ...at(sweep.points, "value"), line: LINES[measure] },
      { ...at([chosen], "value"), mode: "markers", marker: { color, size: 12, line: { color: theme().paper, width: 2 } } },
    ];
  });
  const { muted } = theme();
  await drawChart(find(".an-threshold .an-chart"), traces, {
    xaxis: { ...unitAxis("Threshold"), tickformat: ".2f" },
    yaxis: unitAxis("Share of runs"),
    shapes: [{ type: "line", x0: sweep.recorded, x1: sweep.recorded, y0: 0, y1: 1, line: { color: muted, width: 1, dash: "dot" } }],
    annotations: [{ x: sweep.recorded, y: 0.03, xanchor: sweep.recorded > 0.3 ? "right" : "left", text: "as recorded", showarrow: false, font: { color: muted, size: 11 } }],
  });
}
