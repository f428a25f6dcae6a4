// The bars of the calls. Each function gives back another that marks the chosen call.

const MOST_COLUMNS = 160;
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
  byId("chart").classList.toggle("crowded", columns.filter((column) => column.matches(".compacted")).length > 20);
  byId("chart").append(element("span.scale", counted(peakInput, "token")), ...columns);
  return (chosen) => columns.forEach((column, n) => column.classList.toggle("chosen", n === Math.floor(chosen / span)));
}

function drawCalls(choose) {
  const box = byId("calls");
  let chosen;
  const repaint = scroller(box, data.calls.length, (index) => {
    const call = data.calls[index];
    const cost = styled(element("i.cost"), { width: percent(call.usd / (peakCost || 1)) });
    const input = call.input === null ? "?" : call.mark + figure(call.input);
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
