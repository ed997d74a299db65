// The address names the tab, the study and the trajectory on show, so Back and a reload return there.
// `history.state` adds the keys under which the server holds this page's live runs.
const OURS = ["tab", "study", "question", "run"];
const tabButton = (selector) => document.querySelector(`#tabs > .tab-wrapper [role=tab]${selector}`);

function onShow() {
  const tab = tabButton("[aria-selected=true]")?.dataset.tabId;
  const { view = "", address } = (tab === "trajectory" && document.querySelector("#trajectory-head [data-view]")?.dataset) || {};
  const study = window.chosenStudy ?? props.study;
  const named = new URLSearchParams({ ...(tab !== "ask" && { tab }), ...(study !== props.study && { study }) });
  return { tab, study, view, query: address || named.toString() };
}

function addressed() {
  const named = new URLSearchParams(location.search);
  return { named, tab: named.has("question") || named.has("run") ? "trajectory" : (named.get("tab") ?? "ask") };
}

function hasArrived(now) {
  const [{ named, tab }, shown] = [addressed(), new URLSearchParams(now.query)];
  const sameRuns = ["question", "run"].every((name) => !named.has(name) || named.get(name) === shown.get(name));
  return now.tab === tab && now.study === (named.get("study") ?? props.study) && sameRuns;
}

// On the way to an address, what is still on show must not overwrite it.
let arriving = true;
// One click makes one entry, though the tab, the study and the run each change by themselves.
let acted = false;
let place;

function record() {
  const now = onShow();
  if (!now.tab || (arriving && !hasArrived(now))) return;
  const url = new URL(location.href);
  for (const name of OURS) url.searchParams.delete(name);
  url.search = [now.query, url.searchParams.toString()].filter(Boolean).join("&");
  const isNew = acted && place !== placeOf(now);
  history[isNew ? "pushState" : "replaceState"]({ page: history.state?.page, view: now.view }, "", url);
  [arriving, acted, place] = [false, acted && !isNew, placeOf(now)];
}
const placeOf = ({ tab, study, view }) => [tab, study, view].join();

for (const kind of ["pointerdown", "keydown"]) {
  addEventListener(kind, () => ([arriving, acted, place] = [false, true, placeOf(onShow())]), true);
}
for (const kind of ["study-chosen", "trajectory-shown"]) addEventListener(kind, record);
new MutationObserver((changes) => changes.some(({ target }) => target.role === "tab") && record())
  .observe(document.body, { subtree: true, attributeFilter: ["aria-selected"] });

addEventListener("popstate", () => {
  [arriving, acted] = [true, false];
  tabButton(`[data-tab-id="${CSS.escape(addressed().tab)}"]`)?.click();
  send({ action: "visit", query: location.search.slice(1), view: history.state?.view ?? "" });
});
