// The chart of some calls' input, with their compactions and findings, and where a phrase was in view.

const MOST_COLUMNS = 160;

/** The two pieces of a bar for a call's input, sized along one side as shares of a peak. */
function tokenBar(call, side, peak) {
  const cached = Math.min(call.cached, call.input);
  const piece = (kind, size) => styled(element(`i.${kind}`), { [side]: percent(size / (peak || 1)) });
  return [piece("cached", cached), piece("fresh", call.input - cached)];
}

function chartMark(selector, title, place) {
  return Object.assign(element(selector), { title, ariaLabel: title, href: addressOf(place), tabIndex: -1 });
}

/** A column stands for one or more calls. It opens the one that compacted, if any did, and else the largest. */
function chartColumn(indexes, peak, found) {
  const compacted = indexes.find((index) => data.calls[index].compaction);
  const index = compacted ?? highest(indexes, (each) => data.calls[each].input);
  const call = data.calls[index];
  const title = dotted([`Call ${figure(index + 1)}`, `${figure(call.input)} input tokens`, call.cost]);
  const column = chartMark("a.column", call.compaction ? `${title} · compaction` : title, { call: index, find: found?.phrase });
  column.classList.toggle("compacted", call.compaction);
  column.append(...tokenBar(call, "height", peak));
  if (found?.states[index]) column.append(element(`i.state.${found.states[index]}`));
  return column;
}

/** Gives back a function that marks the chosen call. */
function drawChart(indexes, found) {
  const span = Math.ceil(indexes.length / MOST_COLUMNS);
  const peak = largest(indexes.map((index) => data.calls[index].input));
  const groups = range(0, Math.ceil(indexes.length / span)).map((n) => indexes.slice(n * span, (n + 1) * span));
  const columns = groups.map((group) => chartColumn(group, peak, found));
  const slots = columns.map((column) => element("div.slot", column));
  data.findings.forEach((finding, number) => {
    const slot = slots[Math.floor(indexes.indexOf(finding.call) / span)];
    const title = `${finding.severity}: ${finding.title}`;
    if (slot?.children.length === 1) slot.append(chartMark(`a.dot.${finding.severity}`, title, { finding: number }));
  });
  const key = (kind, label) => element("span", element(`i.${kind}`), label);
  const legend = [key("cached", "cached"), key("fresh", "fresh"), key("compaction", "compaction"), key("dot", "finding")];
  const chart = byId("chart");
  chart.classList.toggle("dense", columns.length > 40);
  chart.classList.toggle("crowded", columns.filter((column) => column.matches(".compacted")).length > 20);
  chart.replaceChildren(element("div.scale", counted(peak, "token"), element("span.legend", legend)), ...slots);
  return (chosen) => {
    const at = Math.floor(indexes.indexOf(chosen) / span);
    columns.forEach((column, n) => column.classList.toggle("chosen", n === at));
  };
}
