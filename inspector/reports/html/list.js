// The list of calls. In a thread's own order, it has the user's turns, long pauses and subagents between them.

const ORDERS = { "#": null, input: (call) => call.input, cost: (call) => call.usd };

function callRow(index, { chosen, peak, peakCost, found, mixed }) {
  const call = data.calls[index];
  const cost = styled(element("i.cost"), { width: percent(call.usd / (peakCost || 1)) });
  const input = call.input === null ? "?" : call.mark + figure(call.input);
  const state = found?.states[index];
  const row = element(
    call.compaction ? "div.call-row.compacted" : "div.call-row",
    element("span.dim", `${index + 1}`),
    element("span.measure", input, element("span.bar", tokenBar(call, "width", peak))),
    element("span.measure", call.usd === null ? "?" : call.cost, element("span.bar", cost)),
    element(
      "span.next",
      call.reread && element("b.reread.bad", call.reread),
      element(call.error ? "span.preview.bad" : "span.preview", text(call.action)),
      mixed && element("span.thread.dim", text(threadOf(index).name)),
      state && element(`span.mark.${state}`, state),
    ),
  );
  const onclick = () => go({ call: index, find: found?.phrase });
  const title = text(call.action);
  return Object.assign(row, { id: `row-${index}`, role: "option", ariaSelected: index === chosen, title, onclick });
}

/** A line between the calls, which leads to one. */
function aside(kind, label, words, amount, place) {
  const row = element(`div.aside.${kind}`, element("b", label), element("span.preview", words), element("span", amount));
  return Object.assign(row, { title: words, onclick: () => go(place) });
}

/** The lines of a thread in order: the index of a call, or a function that draws what stands between calls. */
function threadLines(thread, find) {
  const turns = new Map(thread.turns.filter((turn) => turn.prompt).map((turn) => [turn.first, turn]));
  const branches = new Map(thread.branches.map((branch) => [branch.after, []]));
  for (const branch of thread.branches) branches.get(branch.after).push(branch);
  const branchLine = ({ first, calls, cost }) => () =>
    aside("branch", `↳ ${text(threadOf(first).name)}`, counted(calls, "call"), cost, { call: first, find });
  return thread.calls.flatMap((index) => {
    const [turn, { pause }, place] = [turns.get(index), data.calls[index], { call: index, find }];
    return [
      ...(pause ? [() => aside("pause", "", `a pause of ${pause}`, "", place)] : []),
      ...(turn ? [() => aside("turn", `turn ${turn.number}`, text(turn.prompt), turn.usd && turn.cost, place)] : []),
      index,
      ...(branches.get(index) ?? []).map(branchLine),
    ];
  });
}

function drawHeads(order, reorder) {
  function head(name) {
    const made = button(name === order && ORDERS[name] ? `${name} ↓` : name, () => reorder(name));
    return Object.assign(made, { title: ORDERS[name] ? `Sort by ${name}` : "Show in order", ariaPressed: name === order });
  }
  byId("call-heads").replaceChildren(...Object.keys(ORDERS).map(head), element("span", "next"));
}

/** The calls of one thread, or of all. Gives back the calls as they are listed, and a function that marks one. */
function drawCalls(indexes, thread, order, found) {
  const box = byId("calls");
  const amount = ORDERS[order];
  const listed = amount ? [...indexes].sort((a, b) => amount(data.calls[b]) - amount(data.calls[a])) : indexes;
  const lines = thread && !amount ? threadLines(thread, found?.phrase) : listed;
  const [peak, peakCost] = [ORDERS.input, ORDERS.cost].map((of) => largest(indexes.map((n) => of(data.calls[n]))));
  const look = { peak, peakCost, found, mixed: !thread };
  const draw = (line) => (typeof line === "number" ? callRow(line, look) : line());
  const repaint = scroller(box, lines.length, (n) => draw(lines[n]));
  function mark(index) {
    look.chosen = index;
    const top = lines.indexOf(index) * ROW_HEIGHT;
    const nearest = Math.min(top, Math.max(box.scrollTop, top + ROW_HEIGHT - box.clientHeight));
    box.scrollTop = Math.abs(nearest - box.scrollTop) > 2 * ROW_HEIGHT ? top - box.clientHeight / 2 : nearest;
    repaint();
    box.setAttribute("aria-activedescendant", `row-${index}`);
  }
  return { listed, mark };
}
