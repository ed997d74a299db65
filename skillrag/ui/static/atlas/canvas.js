// The points of a large study, on a plain canvas behind the plot. Plotly's SVG is too slow for
// them, and so is its WebGL on a machine without a graphics card.
const canvas = find(".at-points");
const onCanvas = () => state.everyRow.length > MOST_AS_SVG;
const sprites = new Map();

function sprite(colour, shape, size) {
  const key = [colour, shape, size, devicePixelRatio].join();
  if (!sprites.has(key)) {
    const side = Math.ceil(2 * size * devicePixelRatio);
    const pen = make("canvas", { width: side, height: side }).getContext("2d");
    Object.assign(pen, { fillStyle: colour, font: `${0.8 * side}px sans-serif`, textAlign: "center" });
    const { actualBoundingBoxAscent: above, actualBoundingBoxDescent: below } = pen.measureText(shape);
    pen.fillText(shape, side / 2, (side + above - below) / 2);
    sprites.set(key, pen.canvas);
  }
  return sprites.get(key);
}

function spriteChooser(size) {
  const facet = facetNamed(state.colour);
  if (!facet.scale) {
    const images = facet.categories.map((category) => sprite(category.colour, category.glyph, size));
    return (row) => images[row.category[facet.name]];
  }
  const steps = facet.scale.slice(1).flatMap((to, i) => [0, 25, 50, 75].map((share) => `color-mix(in srgb, ${facet.scale[i]}, ${to} ${share}%)`));
  const images = [...steps, facet.scale.at(-1)].map((colour) => sprite(colour, "●", size));
  const [, most] = confidenceRange();
  return (row) => images[Math.round(Math.min(1, row.confidence / most) * steps.length)];
}

function drawCanvas() {
  const [width, height] = [plot.clientWidth, plot.clientHeight].map((length) => length * devicePixelRatio);
  Object.assign(canvas, { width, height, hidden: !(state.map && onCanvas()) });
  if (canvas.hidden) return;
  const [pen, size, place] = [canvas.getContext("2d"), markerSize(state.everyRow.length), placer(width, height)];
  const stamp = (row, image) => {
    const [x, y] = place(row);
    pen.drawImage(image, Math.round(x - image.width / 2), Math.round(y - image.height / 2));
  };
  const [chosen, faint, imageOf] = [new Set(state.selected), sprite("#8b93a140", "●", 0.7 * size), spriteChooser(size)];
  const [placed, star] = [state.rows.filter(hasPlace), sprite(`${FAINT.colour}66`, FAINT.glyph, size)];
  for (const row of faintRows()) stamp(row, star);
  for (const row of placed) if (!chosen.has(row)) stamp(row, faint);
  for (const row of placed) if (chosen.has(row)) stamp(row, imageOf(row));
}

function rowNear({ clientX, clientY }) {
  const box = plot.getBoundingClientRect();
  const place = placer(box.width, box.height);
  let [nearest, least] = [null, 14];
  for (const row of [...state.selected.filter(hasPlace), ...faintRows()]) {
    const [x, y] = place(row);
    const distance = Math.hypot(box.left + x - clientX, box.top + y - clientY);
    if (distance < least) [nearest, least] = [row, distance];
  }
  return nearest;
}

plot.addEventListener("mousemove", (event) => onCanvas() && !event.buttons && hover(rowNear(event), true));
plot.addEventListener("mouseleave", () => onCanvas() && hover(null));
plot.addEventListener("click", (event) => {
  const row = onCanvas() && rowNear(event);
  if (row) (event.detail > 1 ? openRow : focusOn)(row);
});
