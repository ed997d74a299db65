// Tells history.js which trajectory is on show, and copies its link.
const announce = () => dispatchEvent(new Event("trajectory-shown"));
watch("value", announce);
announce();

element.addEventListener("click", async (click) => {
  const button = click.target.closest("[data-link]");
  if (!button) return;
  const url = new URL(`?${button.dataset.link}`, location.href).href;
  try {
    await navigator.clipboard.writeText(url);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy link"), 1500);
  } catch {
    // Only a secure page may write to the clipboard.
    prompt("Copy this link", url);
  }
});
