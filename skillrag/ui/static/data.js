// A view of the "Your data" tab. Files are uploaded here rather than by Gradio's own control,
// which forgets the folders they were in.
const AT_ONCE = 4;
const CLUTTER = /(^|\/)(\.|~\$|__MACOSX|Thumbs\.db$|desktop\.ini$)/;

function worthSending(action, name, size) {
  const limits = props.limits;
  if (action === "add_questions") {
    // The passages in a BEIR folder can be gigabytes, and are not read as questions.
    return !name.includes("/corpus.") && size <= Math.max(...Object.values(limits));
  }
  if (action === "add_logs") return size <= Math.max(...Object.values(limits));
  const suffix = name.toLowerCase().replace(/\.gz$/, "").match(/\.[^./]*$/)?.[0];
  return suffix in limits && size <= limits[suffix];
}

async function sendFiles(zone, chosen) {
  const action = zone.dataset.drop;
  const status = zone.querySelector("[data-sending]") ?? {};
  const waiting = chosen.filter(({ name }) => !CLUTTER.test(name));
  const total = waiting.length;
  const files = [];
  async function work() {
    while (waiting.length) {
      const { name, file } = waiting.shift();
      status.textContent = `Uploading ${total - waiting.length} of ${total}: ${name}`;
      // A file without a path is reported as skipped, with the reason.
      const wanted = worthSending(action, name, file.size);
      const sent = wanted ? await upload(file).catch(() => null) : null;
      files.push({ name, size: file.size, path: sent?.path ?? null });
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  status.textContent = "";
  files.sort((a, b) => a.name.localeCompare(b.name));
  // Updating one file says nothing about the others in its folder.
  const whole = action === "add_documents" && !zone.dataset.as ? { whole_folders: true } : {};
  send({ action, files, ...whole });
}

function pick(button) {
  const { pick: kind, as: name } = button.dataset;
  const input = Object.assign(document.createElement("input"), {
    type: "file",
    multiple: kind === "files",
    webkitdirectory: kind === "folder",
    accept: name?.match(/\.[^./]*$/)?.[0] ?? "",
  });
  const zone = button.closest("[data-drop]");
  const named = (file) => ({ file, name: name ?? (file.webkitRelativePath || file.name) });
  input.addEventListener("change", () => sendFiles(zone, [...input.files].map(named)));
  input.click();
}

async function filesUnder(entry) {
  const name = entry.fullPath.slice(1);
  if (CLUTTER.test(name)) return [];
  if (entry.isFile) return [{ name, file: await new Promise((...ends) => entry.file(...ends)) }];
  const reader = entry.createReader();
  const found = [];
  // A folder is listed a hundred entries at a time.
  for (;;) {
    const entries = await new Promise((...ends) => reader.readEntries(...ends));
    if (!entries.length) return found.flat();
    for (const inner of entries) found.push(await filesUnder(inner));
  }
}

element.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (button?.dataset.pick) return pick(button);
  const { action, reveal } = button?.dataset ?? {};
  if (action === "go" || action === "try_advice") document.querySelector(".sd-steps").scrollIntoView({ block: "nearest" });
  const target = reveal && element.querySelector(reveal);
  if (target && target.getBoundingClientRect().top > innerHeight - 160) {
    target.scrollIntoView({ behavior: "smooth", block: "start" });
  }
});

element.addEventListener("submit", (event) => {
  event.preventDefault();
  const { submit: action, key } = event.target.dataset;
  send({ action, key, ...Object.fromEntries(new FormData(event.target)) });
});

for (const kind of ["dragover", "dragleave", "drop"]) {
  element.addEventListener(kind, async (event) => {
    const zone = event.target.closest(".sd-drop");
    if (!zone) return;
    event.preventDefault();
    zone.classList.toggle("sd-over", kind === "dragover");
    if (kind !== "drop") return;
    const dropped = [...event.dataTransfer.items]
      .filter((item) => item.kind === "file")
      .map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
    const listed = ([entry, file]) => (entry ? filesUnder(entry) : { file, name: file.name });
    sendFiles(zone, (await Promise.all(dropped.map(listed))).flat());
  });
}

if (element.closest("#data-steps")) {
  // The server keeps this browser tab's steps under the key, which outlasts a reload.
  const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
  const key = (sessionStorage.skillragData ??= bytes.map((it) => it.toString(16).padStart(2, "0")).join(""));
  // Its width comes and goes with the tab, and unlike visibility does not follow scrolling.
  let shown = false;
  new ResizeObserver(() => {
    if (element.offsetWidth && !shown) send({ action: "look", key });
    shown = element.offsetWidth > 0;
  }).observe(element);
  watch("value", () => element.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" }));
}

if (element.closest("#data-causes")) {
  document.addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey || event.repeat;
    if (modified || event.target.closest("input, textarea, select") || !element.offsetWidth) return;
    const buttons = [...element.querySelectorAll("[aria-keyshortcuts]")];
    buttons.find((it) => it.getAttribute("aria-keyshortcuts") === event.key.toUpperCase())?.click();
  });
}
