// The chosen call: the evidence or the phrase that led here, what changed, what it was sent, and its reply.

const COMPOSITION = ["system", "tool definitions", "conversation", "tool results", "compaction", "unrecorded"];
const MOST_MATCHES = 4;

function composition(call) {
  const parts = COMPOSITION.map((name, kind) => [name, kind, call.parts[kind]]).filter(([, , size]) => size);
  const key = ([name, kind, size]) => element("span", element(`i.part${kind}`), `${name} ${figure(size)}`);
  return [
    element("div.stack", parts.map(([, kind, size]) => styled(element(`i.part${kind}`), { flexGrow: size }))),
    element("div.legend", parts.map(key)),
  ];
}

function findingHeading(finding) {
  return element("h3", element(`span.badge.${finding.severity}`, finding.severity), element("span", finding.title));
}

/** A finding, and the very text that shows it. */
function evidence(finding, view) {
  const call = data.calls[finding.call];
  const [source, start, end] = finding.phrase ?? [0, 0, 0];
  const phrase = Array.from(data.texts[source]).slice(start, end).join("");
  const shown = { open: true, sought: phrase ? patternFor(phrase) : null };
  const tools = data.toolsets[call.tools].filter(([name]) => phrase && name === source);
  let exhibit;
  if (finding.row !== null) exhibit = rowCard(threadOf(finding.call).rows[finding.row], finding.call, shown);
  else if (tools.length) exhibit = toolsCard(tools, 0, shown.sought);
  else if (finding.message !== null) {
    exhibit = messageCard(view[finding.message], { ...shown, label: `${finding.message + 1}` });
  }
  const words = [element("p", text(finding.explanation)), element("p.dim", text(finding.fix))];
  return element("div.focus.finding", findingHeading(finding), words, exhibit);
}

/** Where the phrase is at this call: in which messages, or in what that was cut or is gone. */
function matches({ phrase, sought, texts, messages, states }, index) {
  const call = data.calls[index];
  const state = states[index];
  const view = listItems(call.received);
  const asMessage = (number, label) => (open) => messageCard(number, { label, open, sought });
  const cards = view.flatMap((number, position) => (messages[number] ? asMessage(number, `${position + 1}`) : []));
  const tools = data.toolsets[call.tools].filter(([, raw]) => texts[raw]);
  if (tools.length) cards.push(() => toolsCard(tools, 0, sought));
  if (state === "cut" || state === "gone") {
    const rows = threadOf(index).rows.filter((row) => texts[row.text] && sightOf(row, index)[1] === state);
    cards.push(...rows.map((row) => (open) => rowCard(row, index, { open, sought })));
  }
  cards.push(...call.reply.filter((number) => messages[number]).map((number) => asMessage(number, "reply")));
  const verdict = {
    seen: "was seen by the model at this call.",
    unsure: "may not have been seen: the reported input shows that the model got less than the trace holds.",
    cut: "was not seen at this call: it is in the part of a result that was cut.",
    gone: "was not seen at this call: it is gone from view.",
    written: "was not sent at this call. The model wrote it in its reply.",
    "": "was not seen at this call, nor before it in this thread.",
  }[state];
  const shown = firstFew(cards, (card, position) => card(!position), MOST_MATCHES, "place");
  return element("div.focus", element("p", element("b", `“${phrase}” `), verdict), shown);
}

/** A new message. One that says what an earlier one in view says is a sign of a loop. */
function newCard(view, position) {
  const copyOf = view.indexOf(view[position]);
  const marks = [
    copyOf < position && element("span.mark.bad", `same as ${figure(copyOf + 1)}`),
    element("span.mark.good", "new"),
  ];
  return messageCard(view[position], { label: `${position + 1}`, marks });
}

/** What this call lost, got back and gained, against the one before it in its thread. */
function changes(index, view) {
  const call = data.calls[index];
  if (!call.changes) return null;
  const { earlier } = call.changes;
  const [added, removed, lost, back] = ["added", "removed", "lost", "back"].map((name) => fromRuns(call.changes[name]));
  const asRow = (number) => rowCard(threadOf(index).rows[number], index);
  function group(kind, title, items, draw, open) {
    const summary = [element(`b.${kind}`, title), element("span.dim", figure(items.length))];
    return items.length && folded("group", summary, () => abridged(items, draw, "items", 0, items.length, 3), open);
  }
  const growth = call.input !== null && data.calls[earlier].input !== null && call.input - data.calls[earlier].input;
  const heading = [
    `Since call ${figure(earlier + 1)}`,
    call.pause && `a pause of ${call.pause}`,
    growth && `${growth > 0 ? "+" : "−"}${figure(Math.abs(growth))} tokens`,
  ];
  return [
    element("h4", dotted(heading)),
    group("bad", "Lost from view", lost, asRow, true),
    group("good", "New messages", added, (position) => newCard(view, position), true),
    group("good", "Back in view", back, asRow, false),
    group("dim", "Messages removed", removed, (number) => messageCard(number), false),
  ];
}

/** The messages, with a mark on each that is new. */
function viewCards(call, view) {
  const added = new Set(fromRuns(call.changes?.added ?? []));
  function card(number, position) {
    const isLedger = data.messages[number][1] === "ledger";
    const marks = added.has(position) && element("span.mark.good", "new");
    return messageCard(number, { label: `${position + 1}`, marks, open: isLedger });
  }
  return abridged(view, card, "messages");
}

function callFacts(index) {
  const call = data.calls[index];
  return dotted([
    data.threads.length > 1 && text(threadOf(index).name),
    text(call.model),
    call.input === null ? "input unknown" : `${figure(call.input)} input (${call.source})`,
    call.cached && `${figure(call.cached)} cached`,
    call.output === null ? "output unknown" : `${figure(call.output)} output (${call.output_source})`,
    call.usd === null ? "cost unknown" : call.cost,
  ]);
}

function showCall(index, finding, found) {
  const call = data.calls[index];
  const view = listItems(call.view);
  const tools = data.toolsets[call.tools];
  const losses = [call.cut && `${counted(call.cut, "result")} cut`, call.gone && `${figure(call.gone)} gone`];
  const findingLink = (each, number) =>
    each.call === index && each !== finding && element("p", link(`${each.severity}: ${each.title} →`, { finding: number }));
  const content = element(
    "div",
    element("h3", `Call ${figure(index + 1)} `, element("span.dim", `of ${figure(data.calls.length)}`)),
    element("p.dim", callFacts(index)),
    element("p.action", call.reread && element("b.bad", `${call.reread} `), "→ ", text(call.action)),
    finding && evidence(finding, view),
    found && matches(found, index),
    data.findings.map(findingLink),
    composition(call),
    call.remark && element("p.notice", text(call.remark)),
    changes(index, view),
    element("h4", element("span", dotted([counted(view.length, "message"), ...losses])), "tokens"),
    element(
      "div.view",
      tools.length && toolsCard(tools, call.parts[1]),
      viewCards(call, view),
      (call.reply.length || call.error) && element("h4", data.kind === "simulated" ? "Recorded reply" : "Reply"),
      call.reply.map((number) => messageCard(number, { open: true })),
    ),
    call.error && element("div.bad", passage(`failed: ${data.texts[call.error]}`)),
  );
  byId("call").replaceChildren(content);
  byId("call").scrollTop = 0;
}
