// Gradio patches the page to match each new value, which would shut what the reader has opened.
const opened = new Set();

function placeOf(details) {
  const run = details.closest("[data-key]");
  return run && `${run.dataset.key}:${[...run.querySelectorAll("details")].indexOf(details)}`;
}

element.addEventListener("click", (click) => {
  const details = !click.target.closest("button") && click.target.closest("summary")?.parentElement;
  if (details) opened[details.open ? "delete" : "add"](placeOf(details));
});

watch("value", () => {
  if (!opened.size) return;
  for (const details of element.querySelectorAll("[data-key] details")) details.open = opened.has(placeOf(details));
});
