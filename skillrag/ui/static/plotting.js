// What every drawn component shares.

// One download serves every component, whichever of them mounts first.
function loadPlotly(src) {
  return (window.plotlyLoaded ??= new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  }));
}

// Plotly writes into its inputs, which Gradio's props must not see.
const copy = (data) => JSON.parse(JSON.stringify(data));

// Plotly reads tags in names and hover text.
const plain = (text) => String(text).replace(/[&<>]/g, (c) => ({ "&": "&amp;", "<": "&lt;", ">": "&gt;" })[c]);

// SVG is sharper, and needs no graphics card; past this many points it is too slow.
const MOST_AS_SVG = 1500;
const markerSize = (count) => Math.max(3.5, Math.min(11, 30 / count ** 0.22));

function theme() {
  const style = getComputedStyle(element);
  const read = (name) => style.getPropertyValue(name).trim();
  return {
    ink: read("--body-text-color"),
    paper: read("--body-background-fill"),
    muted: read("--sr-muted"),
    track: read("--sr-track"),
    accent: read("--color-accent"),
    family: style.fontFamily,
  };
}

function themedLayout() {
  const { ink, paper, family } = theme();
  return {
    hovermode: "closest",
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: ink, family, size: 12 },
    hoverlabel: { align: "left", bgcolor: paper, font: { color: ink, family } },
    modebar: { bgcolor: "rgba(0,0,0,0)", color: "#8b93a1", activecolor: ink },
  };
}

// The page turns dark by a class on its body.
const onTheme = (draw) => new MutationObserver(draw).observe(document.body, { attributeFilter: ["class"] });

// Plotly follows only the window's size, and a plot drawn in a hidden tab has none.
function keepFitted(plot) {
  new ResizeObserver(() => {
    const drawn = plot._fullLayout;
    const off = drawn && Math.abs(drawn.width - plot.clientWidth) + Math.abs(drawn.height - plot.clientHeight);
    if (plot.clientWidth && off > 4) Plotly.relayout(plot, { autosize: true });
  }).observe(plot);
}
