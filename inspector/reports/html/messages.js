// Recorded texts and messages. Wherever `sought` is given, it is a pattern whose matches are marked.

const TEXT_STEP = 20000;
const EXCERPT_CHARACTERS = 700;
const EXCERPT_LEAD = 120;
const EXCERPT_LEAD_LINES = 2;

/** The numbers that a flat list of (first, count) pairs stands for. */
function fromRuns(runs, numbers = []) {
  for (let at = 0; at < runs.length; at += 2) for (let n = 0; n < runs[at + 1]; n++) numbers.push(runs[at] + n);
  return numbers;
}

const isPair = (list) => list.length === 2;

/** The items of a list that is stored as a change to an earlier one, or as a pair of such lists. */
function listItems(number) {
  if (isPair(data.lists[number])) return data.lists[number].flatMap(listItems);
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
    fromRuns(runs, items);
  }
  return items;
}

/** A text with a mark around each match. */
function marked(recorded, sought) {
  const pieces = [];
  let done = 0;
  for (const match of sought ? recorded.matchAll(new RegExp(sought, "gi")) : []) {
    pieces.push(printable(recorded.slice(done, match.index)), element("mark", printable(match[0])));
    done = match.index + match[0].length;
  }
  return [...pieces, printable(recorded.slice(done))];
}

function moreButton(label, replacement) {
  const more = button(label, () => more.replaceWith(replacement()));
  more.classList.add("more");
  return more;
}

/** A long text is shown a part at a time. */
function passage(recorded, sought, step = TEXT_STEP) {
  const made = element("pre", marked(recorded.slice(0, step), sought));
  if (recorded.length <= step) return made;
  const rest = () => passage(recorded.slice(step), sought, Math.max(TEXT_STEP, 4 * step));
  return element("div", made, moreButton(`Show more of the ${figure(recorded.length - step)} characters after`, rest));
}

/** A text from just before its first match; all of it, if it has none. */
function excerpt(recorded, sought) {
  const match = sought?.exec(recorded);
  if (!match) return passage(recorded);
  const lines = recorded.slice(Math.max(0, match.index - EXCERPT_LEAD), match.index).split("\n");
  const start = match.index - lines.slice(-1 - EXCERPT_LEAD_LINES).join("\n").length;
  const before = () => passage(recorded.slice(0, start));
  return element(
    "div",
    start && moreButton(`Show the ${counted(start, "character")} before`, before),
    passage(recorded.slice(start), sought, EXCERPT_CHARACTERS + match[0].length),
  );
}

/** The part of a text that lies between the start and the end that the model saw. */
function unseenPart(number, head, tail, sought) {
  const characters = Array.from(data.texts[number]);
  const rest = characters.slice(head, characters.length - tail);
  const summary = `▒ ${figure(rest.length)} of ${counted(characters.length, "character")} not seen by the model`;
  return folded("unseen", summary, () => excerpt(rest.join(""), sought), Boolean(sought?.test(rest.join(""))));
}

/** A text, and for each result that it cuts short, the part that the model did not see. */
function quoting(number, sought, lead = "") {
  const unseen = (data.cuts[number] ?? []).map(([whole, head, tail]) => unseenPart(whole, head, tail, sought));
  return element("div", excerpt(lead + data.texts[number], sought), unseen);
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
  if (!position || (/^.{0,120}\n?$/.test(whole) && !data.cuts[piece])) return quoting(piece, null, lead);
  const summary = [element("span.preview", opening(whole)), cutMark([piece])];
  return folded("entry", summary, () => quoting(piece, null, lead));
}

/** A ledger; or only those of its entries that match. */
function ledger(list, sought) {
  const entries = ledgerEntries(list);
  const matching = entries.filter(([piece, lead]) => sought?.test(lead + data.texts[piece]));
  if (!matching.length) return element("div", abridged(entries, ledgerEntry, "entries"));
  return element("div", abridged(matching, ([piece, lead]) => quoting(piece, sought, lead), "entries"));
}

function partBody([kind, content, name, failed, media], sought) {
  if (kind === "text") return quoting(content, sought);
  if (kind === "rope") return ledger(content, sought);
  const title = data.texts[name] || "unknown tool";
  const label = { call: `→ ${title}`, result: `← ${title}`, opaque: `[${title}]` }[kind];
  const heading = element(failed ? "div.label.bad" : "div.label", marked(label, sought), failed && " (failed)");
  return element("div", heading, content && quoting(content, sought), (media ?? []).map((each) => partBody(each)));
}

const opening = (recorded) => printable(recorded.slice(0, 300)).replace(/\s+/g, " ");
const cutMark = (texts) => texts.some((number) => data.cuts[number]) && element("span.mark.warn", "▒ cut");

/** The numbers of the texts that a part of a message is made of. */
const textsOf = ([kind, content, name]) => (kind === "rope" ? listItems(content) : [content, name ?? 0]);
const partMatches = (part, sought) => textsOf(part).some((number) => sought.test(data.texts[number]));

function partPreview(part) {
  const [kind, , name] = part;
  const start = opening(data.texts[textsOf(part)[0]] ?? "");
  return { call: `→ ${text(name ?? 0)} ${start}`, opaque: `[${text(name ?? 0)}]` }[kind] ?? start;
}

/** With `sought`, only the parts that match are shown, if any does. */
function messageCard(number, { label, marks, open, sought } = {}) {
  const [role, origin, name, tokens, parts] = data.messages[number];
  const summary = [
    element("span.position", label),
    element(`span.role.${origin && origin !== "injected" ? "made" : role}`, origin || role),
    element("span.preview", name && `${text(name)}: `, parts.slice(0, 4).map(partPreview).join(" ")),
    cutMark(parts.flatMap(textsOf)),
    marks,
    element("span.size", figure(tokens)),
  ];
  const matching = sought ? parts.filter((part) => partMatches(part, sought)) : [];
  const body = () => abridged(matching.length ? matching : parts, (part) => partBody(part, sought), "parts");
  return folded("message", summary, body, open);
}

function toolsCard(tools, tokens, sought) {
  const names = tools.slice(0, 30).map(([name]) => text(name));
  const summary = [
    element("span.position"),
    element("span.role", "tools"),
    element("span.preview", names.join(", ")),
    tokens && element("span.size", figure(tokens)),
  ];
  const definition = ([name, raw], position) =>
    folded("entry", element("span.preview", text(name)), () => excerpt(data.texts[raw], sought), sought && !position);
  return folded("message", summary, () => tools.map(definition), Boolean(sought));
}

/** What a call could see of a row of the map: (the position since which that holds, state, head, tail). */
const sightOf = (row, index) => row.track.findLast(([since]) => since <= positions[index]) ?? [0, "not yet", 0, 0];

/** A tool result or a user's message, as far as one call could see it. */
function rowCard(row, index, { open, sought } = {}) {
  const [since, state, head, tail] = sightOf(row, index);
  const words = { whole: "in view", cut: "▒ cut", gone: "gone" }[state];
  const story = words ? `${words} since call ${figure(threadOf(index).calls[since] + 1)}` : "not yet in view";
  const summary = [element("span.preview", text(row.label)), element(`span.mark.${state.replace(" ", "-")}`, story)];
  function body() {
    const whole = data.texts[row.text];
    const shown = (part) => (sought?.test(part) ? excerpt(part, sought) : passage(part, null, EXCERPT_CHARACTERS));
    if (state !== "cut") return shown(whole);
    const characters = Array.from(whole);
    const start = characters.slice(0, head).join("");
    const end = characters.slice(characters.length - tail).join("");
    return [start && shown(start), unseenPart(row.text, head, tail, sought), end && shown(end)];
  }
  return folded("message", summary, body, open);
}
