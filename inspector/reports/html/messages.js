// What one call was sent, and its reply.

const COMPOSITION = ["system", "tool definitions", "conversation", "tool results", "ledger", "unrecorded"];
const TEXT_STEP = 20000;

/** The items of a list that is stored as a change to an earlier one. */
function listItems(number) {
  const changes = [];
  for (let needed = Infinity; number && needed; ) {
    const [earlier, kept, runs] = data.lists[number];
    if (kept < needed) changes.push([kept, runs]);
    needed = Math.min(needed, kept);
    number = earlier;
  }
  const items = [];
  for (const [kept, runs] of changes.reverse()) {
    items.length = kept;
    for (let at = 0; at < runs.length; at += 2) for (let n = 0; n < runs[at + 1]; n++) items.push(runs[at] + n);
  }
  return items;
}

/** A long text is shown a part at a time. */
function passage(recorded, step = TEXT_STEP) {
  const made = element("pre", printable(recorded.slice(0, step)));
  if (recorded.length <= step) return made;
  const more = button("Show more", () => more.replaceWith(passage(recorded.slice(step), 4 * step)));
  more.classList.add("more");
  return element("div", made, more);
}

/** A text, and for each result that it cuts short, the part that the model did not see. */
function quoting(number, lead = "") {
  const unseen = (data.cuts[number] ?? []).map(([whole, head, tail]) => {
    const characters = Array.from(data.texts[whole]);
    const rest = characters.slice(head, characters.length - tail);
    const summary = `▒ ${figure(rest.length)} of ${counted(characters.length, "character")} not seen by the model`;
    return folded("unseen", summary, () => passage(rest.join("")));
  });
  return element("div", passage(lead + data.texts[number]), unseen);
}

/** A ledger's pieces, grouped into its lines. */
function ledgerEntries(list) {
  const entries = [];
  let lead = "";
  listItems(list).forEach((piece, position, pieces) => {
    if (!data.texts[piece].endsWith("\n") && position < pieces.length - 1) return void (lead += data.texts[piece]);
    entries.push([piece, lead]);
    lead = "";
  });
  return entries;
}

function ledgerEntry([piece, lead], position) {
  const whole = lead + data.texts[piece];
  if (!position || (/^.{0,120}\n?$/.test(whole) && !data.cuts[piece])) return quoting(piece, lead);
  return folded("entry", [element("span.preview", opening(whole)), cutMark([piece])], () => quoting(piece, lead));
}

function partBody([kind, content, name, failed, media]) {
  if (kind === "text") return quoting(content);
  if (kind === "rope") return element("div", abridged(ledgerEntries(content), ledgerEntry, "entries"));
  const title = text(name) || "unknown tool";
  const label = { call: `→ ${title}`, result: `← ${title}`, opaque: `[${title}]` }[kind];
  const heading = element(failed ? "div.label.bad" : "div.label", label, failed && " (failed)");
  return element("div", heading, content && quoting(content), (media ?? []).map(partBody));
}

const opening = (recorded) => printable(recorded.slice(0, 300)).replace(/\s+/g, " ");
const cutMark = (texts) => texts.some((number) => data.cuts[number]) && element("span.mark.warn", "▒ cut");

function partPreview([kind, content, name]) {
  const start = opening(data.texts[kind === "rope" ? listItems(content)[0] : content] ?? "");
  return { call: `→ ${text(name ?? 0)} ${start}`, opaque: `[${text(name ?? 0)}]` }[kind] ?? start;
}

function messageCard(number, label, fresh, open) {
  const [role, origin, name, tokens, parts] = data.messages[number];
  const texts = parts.flatMap(([kind, content]) => (kind === "rope" ? listItems(content) : content));
  const summary = [
    element("span.position", label),
    element(`span.role.${origin && origin !== "injected" ? "made" : role}`, origin || role),
    element("span.preview", name && `${text(name)}: `, parts.slice(0, 4).map(partPreview).join(" ")),
    cutMark(texts),
    fresh && element("span.mark.good", "new"),
    element("span.size", figure(tokens)),
  ];
  return folded("message", summary, () => abridged(parts, partBody, "parts"), open);
}

function toolsCard(tools, tokens) {
  const names = tools.slice(0, 30).map(([name]) => text(name));
  const summary = [
    element("span.position"),
    element("span.role", "tools"),
    element("span.preview", names.join(", ")),
    element("span.size", figure(tokens)),
  ];
  const definition = ([name, raw]) =>
    folded("entry", element("span.preview", text(name)), () => passage(data.texts[raw]));
  return folded("message", summary, () => tools.map(definition));
}

function composition(call) {
  const parts = COMPOSITION.map((name, kind) => [name, kind, call.parts[kind]]).filter(([, , size]) => size);
  const key = ([name, kind, size]) => element("span", element(`i.part${kind}`), `${name} ${figure(size)}`);
  return [
    element("div.stack", parts.map(([, kind, size]) => styled(element(`i.part${kind}`), { flexGrow: size }))),
    element("div.legend", parts.map(key)),
  ];
}

function showCall(index, previous) {
  const call = data.calls[index];
  const view = listItems(call.view);
  const before = previous === undefined ? null : new Set(listItems(data.calls[previous].view));
  const tools = data.toolsets[call.tools];
  const facts = [
    data.threads.length > 1 && text(call.thread),
    text(call.model),
    call.input === null ? "input unknown" : `${figure(call.input)} input (${call.source})`,
    call.cached && `${figure(call.cached)} cached`,
    `${call.floor}${figure(call.output)} output`,
    call.usd === null ? "cost unknown" : call.cost,
  ];
  const losses = [call.cut && `${counted(call.cut, "result")} cut`, call.gone && `${figure(call.gone)} gone`];
  const card = (number, position) => {
    const ledger = data.messages[number][1] === "ledger";
    return messageCard(number, `${position + 1}`, before && !before.has(number), ledger);
  };
  const content = element(
    "div",
    element("h3", `Call ${figure(index + 1)} `, element("span.dim", `of ${figure(data.calls.length)}`)),
    element("p.dim", facts.filter(Boolean).join(" · ")),
    composition(call),
    call.remark && element("p.notice", text(call.remark)),
    element("h4", element("span", [counted(view.length, "message"), ...losses].filter(Boolean).join(" · ")), "tokens"),
    tools.length && toolsCard(tools, call.parts[1]),
    abridged(view, card, "messages"),
    (call.reply.length || call.error) && element("h4", data.kind === "simulated" ? "Recorded reply" : "Reply"),
    call.reply.map((number) => messageCard(number, "", false, true)),
    call.error && element("div.bad", passage(`failed: ${data.texts[call.error]}`)),
  );
  byId("call").replaceChildren(content);
  byId("call").scrollTop = 0;
}
