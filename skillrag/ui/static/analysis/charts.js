// What the analysis's charts share. Each line's style is also painted on its keys in the tables.
const LINES = {
  score: { color: "#6366F1", dash: "solid" },
  text_only: { color: "#E69F00", dash: "dash" },
  circumstances_only: { color: "#009E73", dash: "dot" },
  overlap_only: { color: "#CC79A7", dash: "dash" },
  reply_only: { color: "#56B4E9", dash: "dot" },
  together: { color: "#D55E00", dash: "solid" },
  shuffled: { color: "#8B93A1", dash: "solid" },
  answered: { color: "#E69F00", dash: "dash" },
  accuracy_when_answering: { color: "#6366F1", dash: "solid" },
  before: { color: "#2B8FD9", dash: "solid" },
  after: { color: "#D55E00", dash: "dash" },
  after_skills: { color: "#8E6BD8", dash: "dot" },
};
const field = (items, name) => items.map((item) => item[name]);
const sentenceCase = (text) => text[0].toUpperCase() + text.slice(1);

function paintKeys() {
  const borders = { solid: "solid", dash: "dashed", dot: "dotted" };
  for (const key of element.querySelectorAll("[data-line]")) {
    const { color, dash } = LINES[key.dataset.line];
    key.style.borderTop = `3px ${borders[dash]} ${color}`;
  }
}

function axis(text, more) {
  const { muted, track } = theme();
  const font = { color: muted, size: 11 };
  return { title: { text, font, standoff: 6 }, tickfont: font, gridcolor: track, zeroline: false, fixedrange: true, automargin: true, ...more };
}

function errorBars(estimates, color) {
  const [array, arrayminus] = [estimates.map((it) => it.high - it.value), estimates.map((it) => it.value - it.low)];
  return { array, arrayminus, color, thickness: 1.2, width: 3 };
}

async function drawChart(chart, traces, layout) {
  const first = !chart.data;
  const usual = { ...themedLayout(), showlegend: false, dragmode: false, margin: { l: 44, r: 10, t: 8, b: 36 } };
  await Plotly.react(chart, traces, { ...usual, ...layout }, { displayModeBar: false, doubleClick: false, showTips: false });
  if (first) keepFitted(chart);
  return first;
}
