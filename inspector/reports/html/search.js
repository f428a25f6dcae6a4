// Follows a phrase through every call, folded or not, and tells where it was seen, cut and gone.

const MOST_STRETCHES = 12;
const MOST_THREADS_FOUND = 3;

const patternFor = (phrase) => new RegExp(phrase.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"), "i");

/** For every stored list, whether it holds any of the numbers that `hits` marks. */
function listsHolding(hits) {
  const nextHit = [];
  for (let n = hits.length - 1; n >= 0; n--) nextHit[n] = hits[n] ? n : (nextHit[n + 1] ?? Infinity);
  const firstHits = [];
  for (const list of data.lists) {
    if (isPair(list)) {
      firstHits.push(Math.min(...list.map((half) => firstHits[half]))); // no list builds on a pair, so any hit serves
      continue;
    }
    const [earlier, kept, runs] = list;
    let first = firstHits[earlier] < kept ? firstHits[earlier] : Infinity;
    for (let at = 0, position = kept; at < runs.length && first === Infinity; position += runs[at + 1], at += 2) {
      const offset = nextHit[runs[at]] - runs[at];
      if (offset < runs[at + 1]) first = position + offset;
    }
    firstHits.push(first);
  }
  return firstHits.map(Number.isFinite);
}

/** For each position of a thread, how many results that hold the phrase are in view only in part. */
function cutCounts(thread, rows) {
  const steps = thread.calls.map(() => 0);
  for (const { track } of rows) {
    track.forEach(([position, state], n) => (steps[position] += (state === "cut") - (track[n - 1]?.[1] === "cut")));
  }
  let count = 0;
  return steps.map((step) => (count += step));
}

/** For each position of a thread, whether a loss that only the usage shows may have taken the marked messages. */
function doubts(thread, messages) {
  let shrunk = false;
  return thread.calls.map((index) => {
    const { loss, changes } = data.calls[index];
    if (loss === "log") shrunk = true;
    if (shrunk && fromRuns(changes?.arrived ?? []).some((number) => messages[number])) shrunk = false;
    return shrunk || loss === "server";
  });
}

/** The phrase's state at each call: "seen", "unsure", "cut", "gone", "written" if only the reply has it, or "". */
function search(phrase) {
  const sought = patternFor(phrase);
  const texts = data.texts.map((each) => sought.test(each));
  const ropes = listsHolding(texts);
  const partHit = ([kind, content, name]) => (kind === "rope" ? ropes[content] : texts[content] || texts[name]);
  const messages = data.messages.map((message) => message[4].some(partHit));
  const views = listsHolding(messages);
  const toolsets = data.toolsets.map((tools) => tools.some(([, raw]) => texts[raw]));
  const states = [];
  for (const thread of data.threads) {
    const rows = thread.rows.filter((row) => texts[row.text]);
    const cuts = cutCounts(thread, rows);
    const doubtful = doubts(thread, messages);
    let first = rows[0]?.track[0]?.[0] ?? Infinity;
    let seen = false;
    thread.calls.forEach((index, position) => {
      const call = data.calls[index];
      if (!call.missing) seen = views[call.received] || toolsets[call.tools];
      if (seen) first = Math.min(first, position);
      if (seen) states[index] = doubtful[position] && !toolsets[call.tools] ? "unsure" : "seen";
      else if (cuts[position]) states[index] = "cut";
      else if (position >= first) states[index] = "gone";
      else states[index] = call.reply.some((number) => messages[number]) ? "written" : "";
    });
  }
  return { phrase, sought, texts, messages, states };
}

/** A thread's stretches of one state, as (state, first call, last call). */
function stretchesOf(thread, states) {
  const stretches = [];
  for (const index of thread.calls) {
    if (stretches.at(-1)?.[0] === states[index]) stretches.at(-1)[2] = index;
    else stretches.push([states[index], index, index]);
  }
  return stretches.filter(([state]) => state);
}

/** The call to open for a search: where the model first saw the phrase, or else where it first turns up. */
function firstFound({ states }) {
  const index = states.includes("seen") ? states.indexOf("seen") : states.findIndex(Boolean);
  return index < 0 ? undefined : index;
}

function nothingFound(phrase) {
  const limits = [
    data.kind === "rebuilt from a log" && "A log leaves out some of what was sent; see the notes at the foot.",
    data.calls.some((call) => call.missing) && "The trace lacks the messages of some calls.",
    data.masked && "Secrets are masked.",
  ];
  return [`“${phrase}” is in no message, tool definition or reply here.`, ...limits.filter(Boolean)].join(" ");
}

/** One line for each thread that has the phrase, with a link to each stretch. */
function drawFound(found) {
  byId("found").hidden = !found;
  if (!found) return;
  function stretchLink([state, first, last]) {
    const calls = first === last ? `call ${figure(first + 1)}` : `calls ${figure(first + 1)}–${figure(last + 1)}`;
    const made = link(`${state} at ${calls}`, { call: first, find: found.phrase });
    made.classList.add("badge", state);
    return made;
  }
  const line = ([thread, stretches]) =>
    element(
      "p",
      data.threads.length > 1 && element("span.dim", text(thread.name)),
      abridged(stretches, stretchLink, "stretches", 0, stretches.length, MOST_STRETCHES / 3),
    );
  const threads = data.threads.map((thread) => [thread, stretchesOf(thread, found.states)]);
  const having = threads.filter(([, stretches]) => stretches.length);
  const lines = firstFew(having, line, MOST_THREADS_FOUND, "thread");
  byId("found").replaceChildren(...(having.length ? lines : [element("p.dim", nothingFound(found.phrase))]));
}
