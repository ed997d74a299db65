// Whatever carries a new `data-reveal` is scrolled to, once, as soon as it can be seen.
const revealed = new Set();
function reveal() {
  if (!element.clientWidth) return;
  for (const target of element.querySelectorAll("[data-reveal]")) {
    if (revealed.has(target.dataset.reveal)) continue;
    revealed.add(target.dataset.reveal);
    target.scrollIntoView({ block: target.dataset.block ?? "nearest" });
  }
}
watch("value", reveal);
new ResizeObserver(reveal).observe(element);
