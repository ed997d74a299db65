// Gradio patches the page to match each new value, which would undo what the reader has opened or shut.
const chosen = new Map();

function placeOf(details) {
  const run = details.closest("[data-key]");
  return run && `${run.dataset.key}:${[...run.querySelectorAll("details")].indexOf(details)}`;
}

element.addEventListener("click", (click) => {
  const details = !click.target.closest("button") && click.target.closest("summary")?.parentElement;
  if (!details) return;
  // The cards round it stay open too, though the run may go on to the next.
  for (let outer = details; (outer = outer.parentElement.closest("details")); ) chosen.set(placeOf(outer), true);
  chosen.set(placeOf(details), !details.open);
});

watch("value", () => {
  if (!chosen.size) return;
  for (const details of element.querySelectorAll("[data-key] details")) details.open = chosen.get(placeOf(details)) ?? details.open;
});
