// The map: a row for each result, a column for each call. A long thread is shown a stretch of calls at a time.

const MAP_CALLS = 150;

/** A row as it stands between two positions of its thread, which become 0 and the width. */
function rowBetween({ label, track, repeats }, first, end) {
  const clipped = (position) => Math.max(first, Math.min(end, position)) - first;
  const stretches = track.map(([start, state], n) => [state, clipped(start), clipped(track[n + 1]?.[0] ?? end)]);
  return {
    label,
    stretches: stretches.filter(([, start, stop]) => start < stop),
    repeats: repeats.filter((position) => position >= first && position < end).map(clipped),
  };
}

function mapRow({ label, stretches, repeats }, calls) {
  const share = (columns) => percent(columns / calls.length);
  const at = (made, start, end) => styled(made, { left: share(start), width: share(end - start) });
  const lane = element(
    "span.lane",
    stretches.map(([state, start, end]) => at(element(`i.${state}`), start, end)),
    repeats.map((column) => at(element("b", element("span", "↺")), column, column + 1)),
    element("span.cursor"),
  );
  lane.onclick = (event) => {
    const { left, width } = lane.getBoundingClientRect();
    go({ call: calls[Math.floor(((event.clientX - left) / width) * calls.length)] ?? calls.at(-1) });
  };
  const story = stretches.map(([state, start]) => `${state} from call ${calls[start] + 1}`);
  const title = `${text(label)}: ${story.join(", ")}`;
  return Object.assign(element("div.map-row", element("span.preview", text(label)), lane), { title, role: "listitem" });
}

function mapAxis(calls, rows) {
  const step = Math.ceil(calls.length / (innerWidth > 900 ? 15 : 4));
  const tick = (index, column) =>
    column % step === 0 && styled(element("b", `${index + 1}`), { left: percent((column + 0.5) / calls.length) });
  return [element("span", counted(rows.length, "item")), element("span.lane", calls.map(tick))];
}

/** Gives back a function that marks the chosen call. */
function drawMap() {
  const box = byId("map");
  const inPlay = (row) => row.repeats.length || row.stretches.some(([state]) => state !== "gone");
  let shown = {};
  return (index) => {
    const thread = threadOf(index);
    const position = positions[index];
    const first = position - (position % MAP_CALLS);
    const calls = thread.calls.slice(first, first + MAP_CALLS);
    if (thread !== shown.thread || first !== shown.first) {
      const partial = calls.length < thread.calls.length;
      const all = thread.rows.map((row) => rowBetween(row, first, first + calls.length));
      const rows = partial ? all.filter(inPlay) : all;
      shown = { thread, first, rows };
      const scope = [
        data.threads.length > 1 && text(thread.name),
        partial && `what was in view at calls ${figure(calls[0] + 1)} to ${figure(calls.at(-1) + 1)}`,
      ];
      byId("map-scope").textContent = dotted(scope);
      byId("map-axis").replaceChildren(...mapAxis(calls, rows));
      box.scrollTop = 0;
      scroller(box, rows.length, (row) => mapRow(rows[row], calls));
    }
    const newest = shown.rows.findLastIndex(({ stretches }) => stretches[0]?.[1] <= position - first) * ROW_HEIGHT;
    if (!box.matches(":hover")) box.scrollTop = newest - 0.75 * box.clientHeight;
    box.style.setProperty("--cursor-at", percent((position - first) / calls.length));
    box.style.setProperty("--cursor-width", percent(1 / calls.length));
  };
}
