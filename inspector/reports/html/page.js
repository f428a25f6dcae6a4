// Puts the page together, and keeps it at the place that the address names.
// A place is { call } or { finding }, counted from 0, and may have a phrase to `find`.

const ALL_THREADS = "all";
const TYPING_PAUSE_MILLISECONDS = 150;
const STEPS = { j: 1, k: -1, g: -Infinity, G: Infinity };
const STEPS_IN_LIST = { ArrowDown: 1, ArrowUp: -1, PageDown: 15, PageUp: -15, Home: -Infinity, End: Infinity };

/** What is on the page now. */
const shown = { call: 0, allThreads: false, order: "#", found: null, drawn: null, list: null, markChart: null };
const markMap = drawMap();

/** Such as "#call-7", "#finding-1" or "#call-7&find=pool%20size". */
function addressOf({ call, finding, find }) {
  const spot = finding === undefined ? `call-${call + 1}` : `finding-${finding + 1}`;
  return `#${spot}${find ? `&${new URLSearchParams({ find })}` : ""}`;
}

function placeInAddress() {
  const [, kind, number, rest] = /^#(call|finding)-(\d+)(?:&(.*))?$/.exec(location.hash) ?? [];
  const count = (kind === "call" ? data.calls : data.findings).length;
  if (!kind || !count) return null;
  return { [kind]: Math.max(0, Math.min(count, number) - 1), find: new URLSearchParams(rest).get("find") };
}

/** Go to a place. Back returns from it, but not through each of a series of small steps. */
function go(place, step = false) {
  const replaces = (step && history.state?.step) || addressOf(place) === location.hash;
  history[replaces ? "replaceState" : "pushState"]({ step }, "", addressOf(place));
  show(place);
  reveal(step);
}

/** Bring the calls on screen; on a narrow one, where they do not all fit, the chosen call. */
function reveal(step) {
  const section = byId("calls-section");
  if (section.offsetHeight <= innerHeight) section.scrollIntoView({ block: "nearest" });
  else if (!step) byId("call").scrollIntoView();
}

function show({ call, finding, find }) {
  const index = data.findings[finding]?.call ?? call;
  const phrase = find ?? "";
  if (phrase !== (shown.found?.phrase ?? "")) {
    shown.found = phrase ? search(phrase) : null;
    drawFound(shown.found);
  }
  if (byId("search").value.trim() !== phrase) byId("search").value = phrase;
  shown.call = index;
  drawScope(shown.allThreads ? null : threadOf(index));
  showCall(index, data.findings[finding], shown.found);
  shown.markChart(index);
  shown.list.mark(index);
  markMap(index);
}

const here = (call = shown.call) => ({ call, find: shown.found?.phrase });

/** Draw the chart and the list for a thread, or for all of them, unless they are drawn so already. */
function drawScope(thread) {
  const wanted = [thread, shown.order, shown.found];
  if (shown.drawn?.every((each, n) => each === wanted[n])) return;
  shown.drawn = wanted;
  const indexes = thread?.calls ?? everyCall;
  byId("thread").value = thread ? data.threads.indexOf(thread) : ALL_THREADS;
  byId("thread-figures").textContent = dotted([
    counted(indexes.length, "call"),
    `${thread ? figure(thread.input) : data.figures.input[1]} input tokens`,
    `cost ${thread?.cost ?? data.figures.cost[1]}`,
  ]);
  byId("jumps").replaceChildren(...jumps(indexes, thread));
  shown.markChart = drawChart(indexes, shown.found);
  shown.list = drawCalls(indexes, thread, shown.order, shown.found);
  drawHeads(shown.order, (order) => {
    shown.order = order;
    drawScope(thread);
    go(here(ORDERS[order] ? shown.list.listed[0] : shown.call));
  });
}

function jumps(indexes, thread) {
  const main = data.threads[data.main];
  const turns = (thread ?? main).turns;
  const priced = indexes.some((index) => data.calls[index].usd);
  const startedFrom = thread && main.calls.findLast((index) => index < indexes[0]);
  return [
    thread && thread !== main && link(`↰ ${text(main.name)}`, here(startedFrom ?? main.calls[0])),
    priced && link("Costliest call", here(costliest(indexes))),
    priced && turns.length > 1 && link("Costliest turn", here(highest(turns, (turn) => turn.usd).first)),
    link("Largest call", here(fullest(indexes))),
  ].filter(Boolean);
}

function setUpThreadSwitch() {
  const option = (thread, number) => new Option(`${text(thread.name)} (${counted(thread.calls.length, "call")})`, number);
  const select = byId("thread");
  select.append(...data.threads.map(option), new Option("all threads, in order of time", ALL_THREADS));
  select.hidden = data.threads.length < 2;
  select.onchange = () => {
    shown.allThreads = select.value === ALL_THREADS;
    const thread = data.threads[select.value];
    go(here(!thread || thread === threadOf(shown.call) ? shown.call : thread.calls[0]));
  };
}

function focusSearch() {
  byId("calls-section").scrollIntoView();
  byId("search").focus();
  byId("search").select();
}

function setUpSearch() {
  let timer;
  function searchNow() {
    const find = byId("search").value.trim();
    go({ call: (find ? firstFound(search(find)) : undefined) ?? shown.call, find }, true);
  }
  byId("search").oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(searchNow, TYPING_PAUSE_MILLISECONDS);
  };
  byId("to-search").onclick = focusSearch;
}

/** The browser's own search cannot see folded text, so its key opens ours; pressed again, it opens the browser's. */
function onKey(event) {
  if (event.target === byId("search") || event.altKey) return;
  const command = event.ctrlKey || event.metaKey;
  const step = STEPS[event.key] ?? (event.target === byId("calls") && STEPS_IN_LIST[event.key]);
  const { listed } = shown.list;
  if (event.key === (command ? "f" : "/")) focusSearch();
  else if (command) return;
  else if (event.key === "$") go(here(costliest(listed)));
  else if (step) go(here(listed[Math.max(0, Math.min(listed.length - 1, listed.indexOf(shown.call) + step))]), true);
  else return;
  event.preventDefault();
}

function followAddress() {
  const place = placeInAddress();
  show(place ?? { call: data.findings[0]?.call ?? data.threads[data.main].calls[0] });
  if (place) reveal();
}

/** A link to the place that the address names already changes nothing by itself, though the reader has scrolled away. */
function onClick(event) {
  if (event.target.closest("a")?.hash === location.hash) followAddress();
}

function drawRun() {
  drawFindings();
  drawThreads();
  setUpThreadSwitch();
  setUpSearch();
  onkeydown = onKey;
  onclick = onClick;
  onpopstate = followAddress;
  followAddress();
}

drawTitle();
drawWarnings();
drawFigures();
if (data.simulation) drawSimulation(data.simulation);
byId("answer").append(passage(data.texts[data.answer]));
byId("answer-section").hidden = !data.answer;
byId("to-search").hidden = !data.calls.length;
if (data.calls.length) drawRun();
else document.querySelector("main").replaceChildren(element("p", "This trace holds no calls."));
