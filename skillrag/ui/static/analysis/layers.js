// Separability layer by layer, against what chance and the controls reach.
async function drawLayers({ report, controls }) {
  for (const chart of element.querySelectorAll("[data-test] .an-chart")) {
    const target = chart.closest("[data-test]").dataset.test.split(".").reduce((part, name) => part[name], report);
    const guesses = Object.keys(controls).filter((name) => chart.parentElement.querySelector(`[data-line="${name}"]`));
    const { layers } = target;
    const [x, scores, shuffled] = [layers.map((_, i) => i), field(layers, "score"), field(layers, "shuffled")];
    const ends = [-0.4, layers.length - 0.6];
    const across = (values) => ({ x: [ends[0], ...x, ends[1]], y: [values[0], ...values, values.at(-1)], mode: "lines", hoverinfo: "skip" });
    const traces = [
      { ...across(field(shuffled, "low")), line: { width: 0 } },
      { ...across(field(shuffled, "high")), line: { width: 0 }, fill: "tonexty", fillcolor: "rgba(139,147,161,0.2)" },
      { ...across(field(shuffled, "value")), line: { ...LINES.shuffled, width: 1 } },
      ...guesses.map((control) => ({ ...across(x.map(() => target[control])), line: LINES[control] })),
      {
        x,
        y: field(scores, "value"),
        mode: "lines+markers",
        line: LINES.score,
        marker: { size: layers.map(({ layer }) => (layer === target.layer ? 12 : 7)), opacity: 1, line: { width: 0 } },
        error_y: errorBars(scores, LINES.score.color),
        hovertext: layers.map(({ layer, score, p }) => `Layer ${layer}: ${percent(score.value)}%, p = ${p.toFixed(3)}`),
        hoverinfo: "text",
      },
    ];
    await drawChart(chart, traces, {
      xaxis: axis("Layer of the model", { range: ends, tickvals: x, ticktext: field(layers, "layer"), showgrid: false }),
      yaxis: axis("Predicted rightly", { range: [0, 1.04], dtick: 0.25, tickformat: ".0%" }),
    });
  }
}
