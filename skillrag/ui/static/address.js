// While the trajectory tab is in front, the address bar holds the link to what it shows.
let inFront = false;

function address(link) {
  const url = new URL(location.href);
  for (const name of ["study", "question", "run"]) url.searchParams.delete(name);
  url.search = [link, url.searchParams.toString()].filter(Boolean).join("&");
  return url;
}

function follow() {
  const link = element.querySelector("[data-link]")?.dataset.link;
  const wasInFront = inFront;
  inFront = element.clientWidth > 0;
  if (inFront ? element.querySelector(".sr-overview") : wasInFront) history.replaceState(history.state, "", address(inFront ? link : ""));
}
watch("value", follow);
new ResizeObserver(follow).observe(element);

element.addEventListener("click", async (click) => {
  const button = click.target.closest("[data-link]");
  if (!button) return;
  const url = address(button.dataset.link).href;
  try {
    await navigator.clipboard.writeText(url);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy link"), 1500);
  } catch {
    // Only a secure page may write to the clipboard.
    prompt("Copy this link", url);
  }
});
