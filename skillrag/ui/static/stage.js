// The run and the map fill the window below the question box, and the run scrolls inside its pane.
const stage = element.closest("#stage");
let key;

function fit() {
  if (!stage.clientWidth) return;
  const above = Math.round(stage.getBoundingClientRect().top + scrollY);
  stage.style.setProperty("--above", `${above}px`);
}
new ResizeObserver(fit).observe(document.querySelector(".gradio-container .fillable"));
new ResizeObserver(fit).observe(stage);

// The run that the page opens with shows its answer, without moving the page.
key = element.querySelector("[data-key]")?.dataset.key;
document.fonts.ready.then(() => requestAnimationFrame(() => (element.scrollTop = element.scrollHeight)));

watch("value", () => {
  const before = key;
  key = element.querySelector("[data-key]")?.dataset.key;
  if (key !== before && stage.clientWidth) stage.scrollIntoView({ block: "nearest" });
});
