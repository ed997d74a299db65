// For a tab that shows one study: `props.study`, until another is chosen.
const chosenStudy = () => window.chosenStudy ?? props.study;
const find = (selector) => element.querySelector(selector);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const openRun = (study, id, run) => send({ action: "open", study, question: id, run });

// An element whose string children stay text.
function make(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

// Until `nowShowing` names the chosen study, whatever is drawn belongs to another, and is hidden.
let drawnStudy = null;
function nowShowing(study) {
  drawnStudy = study;
  find(".sv").toggleAttribute("data-outdated", study !== chosenStudy());
}

function showProgress(study, { doing, done, total }) {
  const step = total ? ` (step ${done + 1} of ${total})` : "";
  const meter = total ? make("span", { class: "sr-meter" }, make("span", { style: `width:${(100 * done) / total}%` })) : "";
  find(".sv-status").replaceChildren(make("i", { class: "sr-pulse" }), `${study}: ${doing}${step}`, meter);
}

// The server's view of the study; null if it failed, or if a later request overtook this one.
async function fetchView(request) {
  const [root, status, study] = [find(".sv"), find(".sv-status"), chosenStudy()];
  root.dataset.state = "loading";
  nowShowing(drawnStudy);
  if (study === drawnStudy) status.replaceChildren();
  else showProgress(study, { doing: "Reading the study" });
  let [view, poll] = [null, 0];
  while ((view = await requestReply({ action: "view", study, request, poll: poll++ }))?.progress) showProgress(study, view.progress);
  if (!view) return null;
  root.dataset.state = view.error ? "failed" : "ready";
  status.replaceChildren(...(view.error ? [make("span", { role: "alert", class: "sr-notice" }, view.error)] : []));
  return view.error ? null : view;
}

// Loads when the study changes and whenever the tab comes back, since marks and traces may be new.
function followStudy(load) {
  let onShow = false;
  new ResizeObserver(() => {
    const wasOnShow = onShow;
    onShow = element.offsetWidth > 0;
    if (onShow && !wasOnShow) load();
  }).observe(find(".sv"));
  addEventListener("study-chosen", () => onShow && load());
}

// Saves a figure drawn afresh for white paper, so that it looks the same in either theme.
async function saveFigure(name, format, data, layout, size) {
  const font = { color: "#1f2937", family: "Helvetica, Arial, sans-serif", size: 14 };
  const figure = { data, layout: { ...layout, font, paper_bgcolor: "white", plot_bgcolor: "white" } };
  const address = await Plotly.toImage(figure, { format, ...size, scale: format === "png" ? 2 : 1 });
  download(`${name}.${format}`, await (await fetch(address)).blob(), format === "png" ? "image/png" : "image/svg+xml");
}
