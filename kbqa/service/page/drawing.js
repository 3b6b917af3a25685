// A reading's facts as a small graph: the subject on the left, its answers on the right.

const WIDTH = 380, NODE = 150, HEIGHT = 28, ROW = 36, TOP = 26, MOST = 6;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? letters.slice(0, most - 1).join("") + "…" : text;
}

function node(name, x, y, role) {
  return shape("g", { class: role },
    shape("title", {}, name),
    shape("rect", { x: x + 1, y: y - HEIGHT / 2, width: NODE - 2, height: HEIGHT, rx: 8 }),
    shape("text", { x: x + NODE / 2, y }, shortened(name, 19)));
}

export function draw({ subject, relation, answers, total }) {
  const names = answers.slice(0, MOST).map((answer) => answer.name);
  if (total > names.length) names.push(`${total - names.length} more`);
  const middle = TOP + names.length * ROW / 2, right = WIDTH - NODE, bend = WIDTH / 2;
  const arrow = shape("marker",
    { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto-start-reverse" },
    shape("path", { d: "M0 0L8 4L0 8z" }));
  const picture = shape("svg",
    { viewBox: `0 0 ${WIDTH} ${TOP + names.length * ROW}`, role: "img", "aria-label": `${subject.name}, ${relation.name}` },
    arrow, shape("text", { x: bend, y: 12, class: "label" }, shortened(relation.name, 54)), node(subject.name, 0, middle, "subject"));
  names.forEach((name, row) => {
    const y = TOP + (row + 0.5) * ROW;
    const d = `M${NODE} ${middle}C${bend} ${middle} ${bend} ${y} ${right} ${y}`;
    picture.append(
      shape("path", { d, class: "edge", [relation.inverse ? "marker-start" : "marker-end"]: "url(#arrow)" }),
      node(name, right, y, "object"));
  });
  return picture;
}
