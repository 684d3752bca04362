// Draws what sessions/graphs/drawing.py describes. A click on a node sends "graph:node" with that node.
import { Graph, layout } from "../vendor/dagre/dagre.esm.js";

const BOX = { width: 184, height: 62 };
const CHARACTER_WIDTH = 6.7;
const LONGEST = { id: 20, detail: 27, when: 30 };
// Below this, text is hard to read, so a wide graph scrolls.
const SMALLEST_SCALE = 0.6;
const START = "(start)";
const TONES = { running: "info", parked: "warning", completed: "success", rejected: "danger", failed: "danger", invalid: "danger" };
const WORDS = { parked: "waits for a person", pending: "not started", invalid: "has a problem" };

const shapes = new WeakMap();

export function draw(frame, drawing) {
  // Laying out is the slow part, and states change far more often than shapes.
  const shape = JSON.stringify([drawing.start, drawing.nodes.map(({ id }) => id), drawing.edges]);
  if (shapes.get(frame) !== shape) {
    shapes.set(frame, shape);
    frame.replaceChildren(picture(laidOut(drawing)));
  }
  frame.querySelectorAll(".node").forEach((box, index) => fill(box, drawing.nodes[index]));
}

export function select(frame, id) {
  for (const box of frame.querySelectorAll(".node")) box.setAttribute("aria-pressed", box.dataset.node === id);
}

function laidOut({ start, nodes, edges }) {
  const graph = new Graph({ multigraph: true }).setGraph({ nodesep: 24, ranksep: 40, marginx: 16, marginy: 16 });
  // The prefix keeps a node called "constructor" or "7" from meaning something to an object's keys.
  const key = (id) => `n:${id}`;
  if (nodes.some(({ id }) => id === start)) {
    graph.setNode(START, { width: 12, height: 12 });
    graph.setEdge(START, key(start), {});
  }
  for (const { id } of nodes) graph.setNode(key(id), { ...BOX });
  edges.forEach(({ from, to, when }, index) => {
    const size = when ? { width: cut(when, LONGEST.when).length * CHARACTER_WIDTH + 10, height: 20, labelpos: "c" } : {};
    graph.setEdge(key(from), key(to), { when, ...size }, `e${index}`);
  });
  layout(graph);
  return graph;
}

function picture(graph) {
  const [width, height] = [graph.graph().width, graph.graph().height].map((size) => (size > 0 ? size : 0));
  const head = { id: "arrowhead", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" };
  const root = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, width, role: "group", "aria-label": "Drawing of the graph" },
    svg("marker", head, svg("path", { d: "M0 0L8 4L0 8z" })),
    ...graph.edges().map((edge) => arrow(graph.edge(edge))),
    ...graph.nodes().map((key) => (key === START ? startDot(graph.node(key)) : box(graph.node(key)))),
  );
  root.style.minWidth = `${width * SMALLEST_SCALE}px`;
  return root;
}

function arrow({ points, when, x, y, width, height }) {
  const line = svg("path", { d: curveThrough(points), "marker-end": "url(#arrowhead)" });
  if (!when) return svg("g", { class: "edge" }, line);
  const plate = svg("rect", { x: x - width / 2, y: y - height / 2, width, height, rx: 4 });
  const words = svg("text", { x, y: y + 4 }, cut(when, LONGEST.when));
  return svg("g", { class: "edge conditional" }, svg("title", {}, when), line, plate, words);
}

function curveThrough([first, ...rest]) {
  const bends = rest.slice(0, -1).map(({ x, y }, index) => {
    const next = rest[index + 1];
    return index === rest.length - 2 ? `Q${x} ${y} ${next.x} ${next.y}` : `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}`;
  });
  return `M${first.x} ${first.y}${bends.join("") || `L${rest[0].x} ${rest[0].y}`}`;
}

const startDot = ({ x, y }) => svg("circle", { class: "start", cx: x, cy: y, r: 6 }, svg("title", {}, "Start"));

function box({ x, y }) {
  const transform = `translate(${x - BOX.width / 2} ${y - BOX.height / 2})`;
  return svg("g", { class: "node", transform, role: "button", tabindex: 0 });
}

function fill(box, node) {
  const state = [WORDS[node.state] ?? node.state, node.note].filter(Boolean).join(" · ");
  const top = state ? 19 : 27;
  box.setAttribute("class", `node ${TONES[node.state] ?? "neutral"}`);
  box.setAttribute("aria-label", [node.id, node.detail, state].filter(Boolean).join(", "));
  Object.assign(box.dataset, { node: node.id, state: node.state });
  box.onclick = () => box.dispatchEvent(new CustomEvent("graph:node", { bubbles: true, detail: node }));
  box.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    box.onclick();
  };
  // The parts are kept, since a click whose target is replaced between press and release is lost.
  if (!box.firstChild) {
    const lines = ["name", "detail", "state"].map((name) => svg("text", { class: name, x: 12 }));
    box.append(svg("title", {}), svg("rect", { ...BOX, rx: 8 }), ...lines);
  }
  box.firstChild.textContent = `${node.id}: ${node.detail}`;
  const texts = [cut(node.id, LONGEST.id), cut(node.detail, LONGEST.detail), state];
  box.querySelectorAll("text").forEach((line, index) => {
    line.textContent = texts[index];
    line.setAttribute("y", top + 16.5 * index);
  });
}

const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function svg(name, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [attribute, value] of Object.entries(attributes)) element.setAttribute(attribute, value);
  element.append(...children);
  return element;
}
