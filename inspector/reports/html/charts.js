// The bars of the calls, and the map. Each function gives back another that marks the chosen call.

const MOST_COLUMNS = 160;
const SOURCE_MARKS = { reported: "", counted: "=", estimated: "~" };
const peakInput = largest(data.calls.map((call) => call.input));
const peakCost = largest(data.calls.map((call) => call.usd));

function tokenBar(call, side) {
  const cached = Math.min(call.cached, call.input);
  const piece = (kind, size) => styled(element(`i.${kind}`), { [side]: percent(size / (peakInput || 1)) });
  return [piece("cached", cached), piece("fresh", call.input - cached)];
}

/** With many calls, a column stands for several and shows the largest. */
function drawChart(choose) {
  const span = Math.ceil(data.calls.length / MOST_COLUMNS);
  const columns = [];
  for (let first = 0; first < data.calls.length; first += span) {
    const calls = data.calls.slice(first, first + span);
    const inputs = calls.map((call) => call.input ?? 0);
    const index = first + inputs.indexOf(largest(inputs));
    const column = element("div.column", tokenBar(data.calls[index], "height"));
    column.classList.toggle("compacted", calls.some((call) => call.compaction));
    column.title = `Call ${figure(index + 1)}: ${figure(data.calls[index].input)} input tokens`;
    column.onclick = () => choose(index);
    columns.push(column);
  }
  byId("chart").classList.toggle("dense", columns.length > 40);
  byId("chart").append(element("span.scale", counted(peakInput, "token")), ...columns);
  return (chosen) => columns.forEach((column, n) => column.classList.toggle("chosen", n === Math.floor(chosen / span)));
}

function drawCalls(choose) {
  const box = byId("calls");
  let chosen;
  const repaint = scroller(box, data.calls.length, (index) => {
    const call = data.calls[index];
    const cost = styled(element("i.cost"), { width: percent(call.usd / (peakCost || 1)) });
    const input = (call.input === null ? "" : SOURCE_MARKS[call.source]) + figure(call.input);
    const thread = call.thread !== data.calls[0].thread && element("span.dim", `${text(call.thread)}: `);
    const row = element(
      call.compaction ? "div.call-row.compacted" : "div.call-row",
      element("span.dim", `${index + 1}`),
      element("span.measure", element("span.bar", tokenBar(call, "width")), element("span", input)),
      element("span.measure", element("span.bar", cost), element("span", call.usd === null ? "?" : call.cost)),
      element(call.error ? "span.preview.bad" : "span.preview", thread, text(call.next)),
    );
    const state = { ariaSelected: index === chosen, ariaPosInSet: index + 1, ariaSetSize: data.calls.length };
    return Object.assign(row, state, { id: `row-${index}`, role: "option", onclick: () => choose(index) });
  });
  return (index) => {
    chosen = index;
    const top = index * ROW_HEIGHT;
    const nearest = Math.min(top, Math.max(box.scrollTop, top + ROW_HEIGHT - box.clientHeight));
    box.scrollTop = Math.abs(nearest - box.scrollTop) > 2 * ROW_HEIGHT ? top - box.clientHeight / 2 : nearest;
    repaint();
    box.setAttribute("aria-activedescendant", `row-${index}`);
  };
}

function mapRow(thread, [label, track, repeats], choose) {
  const count = thread.calls.length;
  const at = (made, start, end) => styled(made, { left: percent(start / count), width: percent((end - start) / count) });
  const stretches = track.map(([start, state], n) => [state, start, track[n + 1]?.[0] ?? count]);
  const marks = new Map(repeats.map((position) => [Math.floor((position * MOST_COLUMNS) / count), position]));
  const lane = element(
    "span.lane",
    stretches.map(([state, start, end]) => at(element(`i.${state}`), start, end)),
    [...marks.values()].map((position) => at(element("b", element("span", "↺")), position, position + 1)),
    element("span.cursor"),
  );
  lane.onclick = (event) => {
    const { left, width } = lane.getBoundingClientRect();
    choose(thread.calls[Math.min(count - 1, Math.floor(((event.clientX - left) / width) * count))]);
  };
  const story = stretches.slice(0, 12).map(([state, start]) => `${state} from call ${thread.calls[start] + 1}`);
  const title = `${text(label)}: ${story.join(", ")}`;
  return Object.assign(element("div.map-row", element("span.preview", text(label)), lane), { title, role: "listitem" });
}

function mapAxis({ calls, rows }) {
  const step = Math.ceil(calls.length / (calls.length < 100 && innerWidth > 900 ? 30 : innerWidth > 900 ? 12 : 5));
  const tick = (index, position) =>
    position % step === 0 && styled(element("b", `${index + 1}`), { left: percent((position + 0.5) / calls.length) });
  return [element("span", counted(rows.length, "row")), element("span.lane", calls.map(tick))];
}

function drawMap(choose) {
  const box = byId("map");
  let shown;
  return (thread, position) => {
    if (thread !== shown) {
      shown = thread;
      byId("map-thread").textContent = data.threads.length > 1 ? text(thread.name) : "";
      byId("map-axis").replaceChildren(...mapAxis(thread));
      scroller(box, thread.rows.length, (row) => mapRow(thread, thread.rows[row], choose));
    }
    box.style.setProperty("--cursor-at", percent(position / thread.calls.length));
    box.style.setProperty("--cursor-width", percent(1 / thread.calls.length));
  };
}
