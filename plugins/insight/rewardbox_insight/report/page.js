// Text from the data reaches the page only as text nodes.
const page = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const AT_A_TIME = 50;
const LAYOUT = {
  margin: { t: 8, r: 8, b: 40, l: 52 },
  font: { family: "system-ui, sans-serif", size: 12, color: "#616e7c" },
  colorway: ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"],
  legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
  hovermode: "x unified",
};

function make(tag, children = [], properties = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...[children].flat());
  return element;
}

function table(columns, rows) {
  const body = rows.map((cells) => make("tr", cells.map((cell) => make("td", cell ?? ""))));
  const head = make("tr", columns.map((name) => make("th", name)));
  return make("div", make("table", [head, ...body]), { className: "scroll" });
}

function taskLink(task) {
  const onclick = () => {
    for (const id of ["label", "step", "search"]) byId(id).value = "";
    byId("task").value = task;
    filter();
    byId("explorer").scrollIntoView();
  };
  return make("button", task, { type: "button", onclick });
}

function entry({ label, score, task, step, note, parts, text, cases }) {
  const summary = make("summary", [
    make("span", label, { className: label === "passed" ? "label passed" : "label" }),
    make("span", score === null ? "" : score.toFixed(2)),
    make("span", task, { title: task }),
    make("span", step === null ? "" : `step ${step}`, { className: "faint" }),
    make("span", note, { className: "faint" }),
  ]);
  const details = make("details", summary);
  if (note) details.append(make("p", note));
  if (parts) details.append(make("p", parts, { className: "faint" }));
  if (text !== null) details.append(make("pre", text));
  if (cases?.length) details.append(table(["Case", "Status", "Error"], cases));
  return details;
}

let waiting = [];

function showMore() {
  byId("entries").append(...waiting.splice(0, AT_A_TIME).map(entry));
  byId("more").hidden = !waiting.length;
}

function filter() {
  const [label, task, step, search] = ["label", "task", "step", "search"].map((id) => byId(id).value);
  const has = (text, part) => (text ?? "").toLowerCase().includes(part.toLowerCase());
  const isWholeId = knownTasks.has(task); // or "task/1" would show "task/10" too
  waiting = page.entries.filter(
    (e) =>
      (!label || e.label === label) &&
      (isWholeId ? e.task === task : has(e.task, task)) &&
      (!step || e.step === Number(step)) &&
      (has(e.text, search) || has(e.note, search)),
  );
  const direction = Number(byId("order").value);
  waiting.sort((a, b) => direction * ((a.score ?? 0) - (b.score ?? 0)));
  const counts = [waiting, page.entries].map((list) => list.length.toLocaleString("en"));
  byId("count").textContent = counts.join(" of ");
  byId("entries").replaceChildren();
  showMore();
}

const tabled = page.tables.filter((t) => t.columns[0] === "Task").flatMap((t) => t.rows);
const knownTasks = new Set([...page.entries.map((e) => e.task), ...tabled.map((row) => row[0])]);

document.title = `${page.title} - rewardbox`;
byId("title").textContent = page.title;
byId("entries-title").textContent = page.entries_title;
for (const alarm of page.alarms) {
  const [headline, ...rest] = alarm.split(". ");
  byId("alarms").append(make("li", [make("strong", `${headline}. `), rest.join(". ")]));
}
byId("notes").append(...page.notes.map((note) => make("li", note)));
for (const [name, value] of Object.entries(page.figures)) {
  byId("figures").append(make("div", [make("dt", name), make("dd", value)]));
}
for (const { title, note, columns, rows } of page.tables) {
  const cells = columns[0] === "Task" ? rows.map(([task, ...rest]) => [taskLink(task), ...rest]) : rows;
  const body = rows.length ? table(columns, cells) : make("p", "None.", { className: "faint" });
  byId("tables").append(make("section", [make("h2", [title, " ", make("small", note)]), body]));
}
for (const label of new Set(page.entries.map((e) => e.label))) {
  byId("label").append(make("option", label));
}
byId("step").hidden = page.entries.every((e) => e.step === null);
byId("explorer").addEventListener("input", filter);
byId("order").addEventListener("change", filter);
byId("label").addEventListener("change", filter);
byId("more").addEventListener("click", showMore);
filter();

// Every frame is placed first, since plotly measures its own.
const frames = page.charts.map(({ title }) => {
  const frame = make("div", [], { className: "chart" });
  byId("charts").append(make("section", [make("h2", title), frame]));
  return frame;
});
if (page.worth_reading.length) {
  const title = make("h2", ["Passes worth reading ", make("small", "each answer as it first passed")]);
  const section = make("section", [title, ...page.worth_reading.map(entry)], { id: "worth-reading" });
  // Under an alarm, the evidence follows the first two charts, and the first answer is open.
  byId("charts").insertBefore(section, page.alarms.length ? byId("charts").children[2] : null);
  section.querySelector("details").open = page.alarms.length > 0;
}
page.charts.forEach(({ data, layout }, number) => {
  const config = { displayModeBar: false, responsive: true };
  Plotly.newPlot(frames[number], data, { ...LAYOUT, ...layout }, config);
});
