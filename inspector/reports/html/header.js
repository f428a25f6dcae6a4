// What is said of the run as a whole: its figures, what a simulation changed, its findings and its threads.

const MOST_FINDINGS = 6;
const MOST_THREADS = 6;
const MOST_WARNINGS = 3;

const everyCall = range(0, data.calls.length);
const costliest = (indexes) => highest(indexes, (index) => data.calls[index].usd);
const fullest = (indexes) => highest(indexes, (index) => data.calls[index].input);

function drawTitle() {
  document.title = `${text(data.title)} · ctxinspect`;
  for (const id of ["title", "about"]) byId(id).textContent = text(data[id]);
  byId("kind").textContent = data.kind;
  byId("kind").classList.toggle("made", data.kind === "simulated");
  byId("masked").textContent = data.masked === null ? "secrets not masked" : `${counted(data.masked, "secret")} masked`;
  byId("masked").classList.add(data.masked === null ? "bad" : "good");
  byId("notes").append(...data.notes.map((note) => element("li", text(note))));
  byId("theme").onclick = () => {
    const root = document.documentElement;
    const dark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
    root.dataset.theme = dark ? "light" : "dark";
  };
}

function drawWarnings() {
  const lines = firstFew(data.warnings, (warning) => element("p", text(warning)), MOST_WARNINGS, "warning");
  byId("warnings").append(element("b", "The trace has faults, so the figures below may be incomplete."), ...lines);
  byId("warnings").hidden = !data.warnings.length;
}

function drawFigures() {
  const leads = {};
  if (data.calls.some((call) => call.input)) leads.peak = ["at", fullest(everyCall)];
  if (data.calls.some((call) => call.usd)) leads.cost = ["costliest:", costliest(everyCall)];
  for (const [name, [label, value, remark]] of Object.entries(data.figures)) {
    const [words, call] = leads[name] ?? [];
    const lead = words && element("dd", link(`${words} call ${figure(call + 1)} →`, { call }));
    byId("figures").append(element("div", element("dt", label), element("dd.value", value), element("dd", remark), lead));
  }
}

function simulationTable({ outcomes, rows, facts: [before, after, needed] }) {
  const outcome = ({ after, change, trend }) => element("td", after, element(`span.change.${trend || "dim"}`, change));
  const lines = rows.map((row) => [row[0].label, row[0].before, ...row.map(outcome)]);
  if (needed) {
    const trend = ["worse", "", "better"][Math.sign(after - before) + 1];
    const change = trend && `${after > before ? "+" : "−"}${figure(Math.abs(after - before))}`;
    const kept = { after: `${figure(after)} of ${figure(needed)}`, change, trend };
    lines.push(["needed facts in view", `${figure(before)} of ${figure(needed)}`, ...outcomes.map(() => outcome(kept))]);
  }
  return table(["", "recorded", ...outcomes], lines);
}

function drawSimulation(simulation) {
  const line = (label, ...content) => [element("dt", label), element("dd", content)];
  const badges = (titles, trend) => titles.map((title) => element(`span.badge.${trend}`, title));
  const words = element(
    "dl",
    simulation.solved.length && line("No longer found", badges(simulation.solved, "better")),
    simulation.minor.length && line("Still there, but minor", simulation.minor.map((words) => element("p", words))),
    simulation.new.length && line("Newly found", badges(simulation.new, "worse")),
    line("Simulated with", element("code", text(simulation.settings))),
    line("Recorded with", element("code.dim", text(simulation.recorded)), element("p.dim", text(simulation.reproduced))),
    simulation.caveats.length && line("Bear in mind", simulation.caveats.map((each) => element("p.warn", text(each)))),
  );
  const method = element("p.dim", "The model's actions are held as recorded. Both costs assume the best-case cache.");
  byId("simulation").append(element("div", element("h2", "What these settings change"), words), element("div", simulationTable(simulation), method));
  byId("simulation").hidden = false;
}

function drawFindings() {
  const card = (finding, number) =>
    element(
      "div.card.finding",
      findingHeading(finding),
      element("p", text(finding.explanation)),
      element("p.dim", text(finding.fix)),
      link(`See the evidence at call ${figure(finding.call + 1)} →`, { finding: number }),
    );
  byId("findings").append(...firstFew(data.findings, card, MOST_FINDINGS, "finding"));
  if (!data.findings.length) byId("findings").append(element("p.dim", "No findings."));
}

/** The principal thread first, then the costliest. */
function drawThreads() {
  byId("threads-section").hidden = data.threads.length < 2;
  const main = data.threads[data.main];
  const others = data.threads.filter((thread) => thread !== main).sort((a, b) => b.usd - a.usd);
  const cells = (thread) => [
    link(text(thread.name), { call: thread.calls[0] }),
    figure(thread.calls.length),
    thread.mark + figure(thread.input),
    thread.mark + figure(thread.peak),
    thread.output_mark + figure(thread.output),
    thread.cost,
  ];
  const drawn = (threads) => table(["thread", "calls", "input", "peak", "output", "cost"], threads.map(cells));
  const showAll = () => byId("threads").replaceChildren(drawn([main, ...others]));
  byId("threads").append(drawn([main, ...others].slice(0, MOST_THREADS)));
  if (data.threads.length <= MOST_THREADS) return;
  const more = button(`Show ${counted(data.threads.length - MOST_THREADS, "more thread")}`, showAll);
  more.classList.add("more");
  byId("threads").append(more);
}
