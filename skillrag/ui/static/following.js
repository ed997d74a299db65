// Keeps a run's newest step, marked `data-follow`, in sight until the reader scrolls away from it.
const known = new Set();
let followed = null;
let inSight = true;
let lastInput = -Infinity;
const READERS_SCROLL_MS = 1500;
const newest = () => followed && element.querySelector(`[data-key="${followed}"] [data-follow]`);

function look() {
  const box = newest()?.getBoundingClientRect();
  const bottom = Math.min(innerHeight, element.getBoundingClientRect().bottom);
  if (!box || !element.clientWidth) return;
  const seen = box.top < bottom + 24 && box.bottom > 0;
  // A reload and our own scrolling report late, when the run may have grown out of sight.
  if (seen || performance.now() - lastInput < READERS_SCROLL_MS) inSight = seen;
}

function follow() {
  for (const { dataset } of element.querySelectorAll("[data-key]:has([data-follow])")) {
    if (known.has(dataset.key)) continue;
    known.add(dataset.key);
    if (props.follows === "all" || dataset.state === "running") [followed, inSight] = [dataset.key, true];
  }
  if (inSight && element.clientWidth) newest()?.scrollIntoView({ block: "nearest" });
}
watch("value", follow);
if (props.follows !== "all") follow();
for (const kind of ["wheel", "touchmove", "keydown", "pointerdown"]) {
  addEventListener(kind, () => (lastInput = performance.now()), { capture: true, passive: true });
}
addEventListener("scroll", look, true);

// What the reader opens comes into sight, and the run no longer moves it.
element.addEventListener("click", ({ target }) => {
  const details = !target.closest("button") && target.closest("summary")?.parentElement;
  if (!details) return;
  inSight = false;
  requestAnimationFrame(() => {
    if (details.open) details.scrollIntoView({ block: "nearest" });
    look();
  });
});
