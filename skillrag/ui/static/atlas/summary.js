// What the selection is made of, the legend, and the card of the point in focus.
const LISTED_FACETS = ["routed_skill", "evidence", "observed_evidence", "result", "outcome", "data_set", "round"];

function tally(rows, facet) {
  const counts = facet.categories.map(() => 0);
  for (const row of rows) counts[row.category[facet.name]]++;
  return counts;
}

function categoryButton(facet, category, ...children) {
  const chosen = state.filters.get(facet.name);
  const onclick = (event) => {
    const { parentElement } = event.currentTarget;
    const within = parentElement.closest(".at-legend, .at-facets");
    toggleFilter(facet.name, category.name);
    redraw();
    // The buttons are made anew, and the keyboard should keep its place.
    [...within.querySelectorAll("button")].find((button) => button.dataset.filter === filter)?.focus({ preventScroll: true });
  };
  const filter = `${facet.name}=${category.name}`;
  const pressed = Boolean(chosen?.has(category.name));
  return make("button", { "data-filter": filter, "aria-pressed": pressed, class: chosen && !pressed ? "at-off" : "", title: category.hint || category.name, onclick }, ...children);
}

function facetBars(facet) {
  const [all, here] = [tally(state.rows, facet), tally(matching(facet.name), facet)];
  const [most, total] = [Math.max(...all), here.reduce((a, b) => a + b, 0)];
  const coloured = facet.name === state.colour;
  const width = (count) => `width:${(100 * count) / most}%`;
  const bars = facet.categories.map((category, i) =>
    all[i] && categoryButton(
      facet,
      category,
      make("span", {}, coloured && glyph(category), category.name),
      make("span", { class: "at-bar", style: coloured ? `--c:${category.colour}` : undefined }, make("i", { style: width(all[i]) }), make("b", { style: width(here[i]) })),
      make("span", { class: "at-number" }, here[i].toLocaleString("en")),
      make("small", {}, total ? `${Math.round((100 * here[i]) / total)}%` : ""),
    ),
  );
  return make("div", { role: "group", "aria-label": facet.title }, make("h3", { title: `Shows ${facet.meaning}` }, facet.title), ...bars.filter(Boolean));
}

function activeChips() {
  const chip = (text, undo) => make("button", { title: "Remove", onclick: () => (undo(), redraw()) }, text, make("i", {}, "×"));
  const chips = [...state.filters].map(([name, chosen]) => chip(`${facetNamed(name).title}: ${[...chosen].join(", ")}`, () => state.filters.delete(name)));
  if (state.search.trim()) chips.unshift(chip(`“${state.search.trim()}”`, () => (state.search = "")));
  if (state.lasso) chips.unshift(chip("Lasso", () => (state.lasso = null)));
  return chips;
}

function drawSummary() {
  const { rows, selected } = state;
  const chips = activeChips();
  const questions = counted(new Set(selected.map((row) => row.id)).size, "question");
  find(".at-count").replaceChildren(
    make("b", {}, selected.length.toLocaleString("en")),
    make("span", {}, `${chips.length ? `of ${rows.length.toLocaleString("en")}` : rowNoun() + (rows.length === 1 ? "" : "s")}, from ${questions}`),
    chips.length ? make("button", { class: "sv-link", onclick: () => (clearSelection(), redraw()) }, "Clear") : "",
  );
  find(".at-chips").replaceChildren(...(chips.length ? chips : [make("span", { class: "sr-muted" }, "Click a bar to filter by it.")]));
  const facets = [...new Set([state.colour, ...LISTED_FACETS])].map(facetNamed).filter((facet) => facet?.categories?.length);
  find(".at-facets").replaceChildren(...facets.map(facetBars));
  const typical = typicalRows(3);
  find(".at-typical").previousElementSibling.hidden = !typical.length;
  find(".at-typical").replaceChildren(
    ...typical.map((row) => make("button", { onclick: () => focusOn(row), onmouseenter: () => hover(row), onmouseleave: () => hover(null) }, make("span", {}, row.question))),
  );
}

function drawLegend() {
  const facet = facetNamed(state.colour);
  const [low, high] = confidenceRange();
  const counts = facet.categories && tally(state.rows, facet);
  const keys = facet.scale
    ? [make("span", { class: "at-ramp" }, `Confidence ${low}`, make("i", { style: `background:linear-gradient(90deg,${facet.scale})` }), high)]
    : facet.categories.filter((_, i) => counts[i]).map((category) => categoryButton(facet, category, glyph(category), category.name));
  if (faintRows().length) keys.push(make("span", { class: "at-faint" }, glyph(FAINT), "accepted"));
  find(".at-legend").replaceChildren(...keys);
  find(".at-meaning").textContent = facet.meaning;
}

function drawDetail() {
  const [card, row] = [find(".at-detail"), state.focus];
  card.hidden = !row;
  if (!row) return;
  const { kind } = state.table;
  const known = (value) => !/^not (known|wrong)$/.test(value) && value;
  const share = (value) => `${Math.round(100 * value)}%`;
  const facts = {
    Answer: `${row.question ? `${row.attempt || "(blank)"}, ` : ""}${share(row.confidence)} confident`,
    Diagnosis: row.diagnosis,
    Evidence: known(row.evidence),
    "Evidence looks": known(row.observed_evidence),
    "Backed by it": row.backed !== null && `${share(row.backed)} likely`,
    [kind === "logged" ? "Suggested" : "Next"]: facetNamed("routed_skill") && cell(row, "routed_skill"),
    Ending: kind === "run" ? `${row.final_answer || "(blank)"} (${row.result})` : kind !== "planted" && known(row.result),
    "Known answer": row.known_answers,
    "Fixed by": known(row.fixed_by),
    Cause: kind !== "planted" && known(row.cause),
  };
  card.replaceChildren(
    make("p", { class: "sr-muted" }, row.question ? `${row.id} · round ${row.round}` : `Round ${row.round}`, make("button", { "aria-label": "Close", onclick: () => focusOn(null) }, "×")),
    make("h4", {}, titleOf(row)),
    make("dl", {}, ...Object.entries(facts).flatMap(([name, value]) => (value ? [make("dt", {}, name), make("dd", {}, value)] : []))),
    state.table.run && make("button", { class: "sv-primary", onclick: () => openRow(row) }, "Open trajectory →"),
  );
  // On the side away from its point.
  card.dataset.side = hasPlace(row) && pixelsOf(row)[0] > plot.clientWidth / 2 ? "left" : "right";
}
