// Puts the page together, and keeps track of the chosen call.

const MOST_FINDINGS = 4;

function drawHeader() {
  document.title = `${text(data.title)} · ctxinspect`;
  for (const id of ["title", "about", "flags"]) byId(id).textContent = text(data[id]);
  byId("kind").textContent = data.kind;
  byId("kind").classList.toggle("made", data.kind === "simulated");
  byId("masked").textContent = data.masked ?? "secrets not masked";
  byId("masked").classList.add(data.masked ? "good" : "bad");
  for (const [label, value, remark, others] of data.figures) {
    const compared = others.map((each) => element("dd.made", each));
    const details = [element("dd.value", value), element("dd", remark), ...compared];
    byId("figures").append(element("div", element("dt", label), details));
  }
  byId("notes").append(...data.notes.map((note) => element("li", text(note))));
  byId("theme").onclick = () => {
    const root = document.documentElement;
    const dark = (root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
    root.dataset.theme = dark ? "light" : "dark";
  };
}

function drawFindings(choose) {
  const card = (finding) =>
    element(
      "div.card.finding",
      element("h3", element(`span.badge.${finding.severity}`, finding.severity), element("span", finding.title)),
      element("p", text(finding.cause)),
      element("p.dim", text(finding.fix)),
      button(`Go to call ${finding.call + 1} →`, () => {
        choose(finding.call);
        byId("calls").focus({ preventScroll: true });
        byId("calls-section").scrollIntoView();
      }),
    );
  const rest = data.findings.slice(MOST_FINDINGS);
  const more = button(`Show ${counted(rest.length, "more finding")}`, () => more.replaceWith(...rest.map(card)));
  more.classList.add("more");
  byId("findings").append(...data.findings.slice(0, MOST_FINDINGS).map(card), rest.length ? more : "");
  if (!data.findings.length) byId("findings").append(element("p.dim", "Nothing wrong or wasteful was found."));
}

function drawRun() {
  const places = [];
  for (const thread of data.threads) thread.calls.forEach((index, position) => (places[index] = [thread, position]));
  const [markChart, markCalls, markMap] = [drawChart(pick), drawCalls(pick), drawMap(pick)];
  let chosen;

  function choose(index) {
    chosen = Math.max(0, Math.min(data.calls.length - 1, index));
    const [thread, position] = places[chosen];
    showCall(chosen, thread.calls[position - 1]);
    markChart(chosen);
    markCalls(chosen);
    markMap(thread, position);
  }

  /** The address names the call, so that a link can. */
  function pick(index) {
    choose(index);
    history.replaceState(null, "", `#call-${chosen + 1}`);
  }

  const linked = () => Number(/^#call-(\d+)$/.exec(location.hash)?.[1] ?? NaN) - 1;
  onhashchange = () => isNaN(linked()) || choose(linked());
  onkeydown = (event) => {
    const anywhere = { j: 1, k: -1, g: -Infinity, G: Infinity };
    const inList = { ArrowDown: 1, ArrowUp: -1, PageDown: 15, PageUp: -15, Home: -Infinity, End: Infinity };
    const step = anywhere[event.key] ?? (event.target === byId("calls") && inList[event.key]);
    if (!step || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    pick(chosen + step);
  };
  drawFindings(pick);
  choose(isNaN(linked()) ? (data.findings[0]?.call ?? 0) : linked());
}

drawHeader();
byId("answer").append(passage(data.texts[data.answer]));
byId("answer-section").hidden = !data.answer;
if (data.calls.length) drawRun();
else document.querySelector("main").replaceChildren(element("p", "This trace holds no calls."));
