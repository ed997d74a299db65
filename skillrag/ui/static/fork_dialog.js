// The value is the fork form as `html` (none shuts it), or the `text` of a `file` to save.
const dialog = element.querySelector("dialog");

function sendForm(action) {
  const form = dialog.querySelector("form");
  const fields = new FormData(form);
  const lists = { drop: fields.getAll("drop"), pin: fields.getAll("pin") };
  send({ action, ...form.dataset, form: { ...Object.fromEntries(fields), ...lists } });
}

dialog.addEventListener("submit", (submit) => {
  submit.preventDefault();
  sendForm(submit.submitter.value);
  // If the server refuses the fork, it sends the form back as it was, with the reason.
  dialog.close();
});
dialog.addEventListener("keydown", (press) => {
  if (press.key !== "Enter" || press.target.name !== "find" || press.isComposing) return;
  press.preventDefault();
  sendForm("offer_fork");
});
dialog.addEventListener("click", (click) => {
  if (click.target.closest("[data-find]")) sendForm("offer_fork");
  if (click.target.closest("[data-close]")) dialog.close();
});
// The slider counts only once it has been moved: until then each gate keeps its own threshold.
dialog.addEventListener("input", ({ target }) => {
  if (target.type !== "range") return;
  target.form.elements.threshold.value = target.value;
  target.form.querySelector("output").textContent = Number(target.value).toFixed(2);
});

watch("value", () => {
  const { html, file, text, type } = props.value ?? {};
  if (file) return download(file, text, type);
  if (!html) return dialog.close();
  const scrolled = dialog.open ? dialog.querySelector(".sr-dialog-body").scrollTop : 0;
  dialog.innerHTML = html;
  if (!dialog.open) dialog.showModal();
  dialog.querySelector(".sr-dialog-body").scrollTop = scrolled;
  dialog.querySelector("[autofocus]")?.focus();
});
