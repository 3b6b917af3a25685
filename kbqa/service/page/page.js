// Text from the graph or the user only ever becomes text nodes, never markup.
import { draw } from "./drawing.js";

const PAGE = 10;
const STATUS = { found: "Found in the graph", inferred: "Inferred, not a fact", unanswered: "No answer" };
const part = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;
let latest = 0;

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

async function call(path, body) {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body && post);
  const reply = await response.json();
  if (!response.ok) throw new Error(reply.detail);
  return reply;
}

// Shows a request's result, unless a later request has been made meanwhile.
async function attempt(request, use) {
  const turn = ++latest;
  try {
    const reply = await request;
    if (turn === latest) use(reply);
  } catch (error) {
    const failure = { question: "", status: "unanswered", reason: error.message, answers: [], alternatives: [] };
    if (turn === latest) show(failure, failure, 0);
  }
}

function ask(question) {
  part("question").value = question;
  attempt(call("ask", { question, limit: PAGE }), (answer) => show(answer, answer, 0));
}

function turnTo(answer, reading, offset, control) {
  const use = (answers) => {
    show(answer, reading, offset, answers);
    (control && !control.disabled ? control : part("result")).focus();
  };
  if (reading.status !== "found") return use(reading.answers);
  const { subject, relation } = reading;
  const query = new URLSearchParams({ entity: subject.id, relation: relation.id, inverse: relation.inverse, limit: PAGE, offset });
  attempt(call(`facts?${query}`), ([page]) => use(page.answers));
}

function highlighted({ question, mention }) {
  if (!mention) return [question];
  const letters = [...question]; // The service counts code points.
  return [letters.slice(0, mention.start).join(""), element("mark", mention.text), letters.slice(mention.end).join("")];
}

function summary({ subject, relation, answers, total, confidence, status }) {
  const names = answers.slice(0, 3).map((entity) => entity.name).join(", ") + (total > 3 ? ", …" : "");
  const arrow = relation.inverse ? "←" : "→";
  return `${subject.name} ${arrow} ${relation.name} ${arrow} ${names} (${status === "inferred" ? "inferred, " : ""}${percent(confidence)})`;
}

function show(answer, reading, offset, answers = reading.answers) {
  const isFirst = reading === answer;
  Object.assign(part("result"), { hidden: false, className: reading.status });
  part("asked").replaceChildren(...(isFirst ? highlighted(answer) : [answer.question]));
  part("status").textContent = STATUS[reading.status];
  part("confidence").textContent = answers.length ? `confidence ${percent(reading.confidence)}` : "";
  part("reason").textContent = reading.reason ?? (isFirst ? "" : "Another reading of the question.");

  const odds = (entity) => (entity.probability === undefined ? "" : ` (${percent(entity.probability)})`);
  Object.assign(part("answers"), { start: offset + 1, className: reading.total === 1 ? "single" : "" })
    .replaceChildren(...answers.map((entity) => element("li", entity.name + odds(entity))));
  part("drawing").replaceChildren(...(answers.length ? [draw({ ...reading, answers })] : []));

  part("paging").hidden = !(reading.total > PAGE);
  part("range").textContent = `${offset + 1}–${offset + answers.length} of ${reading.total}`;
  for (const [id, to] of [["previous", offset - PAGE], ["next", offset + PAGE]]) {
    Object.assign(part(id), { disabled: to < 0 || to >= reading.total, onclick: () => turnTo(answer, reading, to, part(id)) });
  }

  const others = [answer, ...answer.alternatives].filter((other) => other !== reading && other.answers.length);
  part("others").hidden = !others.length;
  part("alternatives").replaceChildren(...others.map((other) =>
    element("button", summary(other), { className: other.status, onclick: () => turnTo(answer, other, 0) })));
}

part("form").onsubmit = (event) => {
  event.preventDefault();
  ask(part("question").value);
};
const [health, examples] = await Promise.all([call("health"), call("examples")]);
part("size").textContent = `${health.entities.toLocaleString("en")} entities, ${health.relations.toLocaleString("en")} relations`;
part("examples").append(...examples.map((question) => element("button", question, { onclick: () => ask(question) })));
