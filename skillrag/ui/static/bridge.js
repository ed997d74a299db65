// The one way to Python: see bridge.py. Gradio provides `element`, `props`, `watch` and `trigger`.
const send = (message) => trigger("message", { sent: message });

// A click on anything with `data-action` is sent with the rest of its data attributes.
element.addEventListener("click", (click) => {
  const control = click.target.closest("[data-action]");
  if (!control) return;
  click.preventDefault();
  if (!control.dataset.confirm || confirm(control.dataset.confirm)) send({ ...control.dataset });
});

// Resolves to the server's reply, or to null once a later request overtakes this one.
let awaited = { number: 0 };
function requestReply(message) {
  awaited.resolve?.(null);
  return new Promise((resolve) => {
    awaited = { number: awaited.number + 1, resolve };
    trigger("request", { sent: message, number: awaited.number });
  });
}
watch("value", () => {
  if (props.value?.failed) awaited.resolve({ error: "The server did not answer." });
  else if (props.value?.number === awaited.number) awaited.resolve(JSON.parse(props.value.text));
});
