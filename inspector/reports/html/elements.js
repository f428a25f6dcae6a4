// The data, and the plain building blocks of the page. Recorded text only ever becomes a text node.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const ROW_HEIGHT = 28;
const ROWS_DRAWN = 50;

const numberFormat = new Intl.NumberFormat("en-US");
const figure = (number) => (number === null ? "?" : numberFormat.format(number));
const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${100 * share}%`;
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, number), 0);
const text = (number) => printable(data.texts[number]);
const dotted = (words) => words.filter(Boolean).join(" · ");
const range = (first, count) => Array.from({ length: count }, (_, offset) => first + offset);

/** The item that has the most of something; the first, if several have as much. */
const highest = (items, amount) => items.reduce((best, item) => (amount(item) > amount(best) ? item : best));

const threadOf = (index) => data.threads[data.calls[index].thread];
/** For each call, its position in its thread. */
const positions = [];
for (const thread of data.threads) thread.calls.forEach((index, position) => (positions[index] = position));

function printable(recorded) {
  return recorded.replaceAll("\r\n", "\n").replace(UNSAFE, (character) => {
    const code = character.charCodeAt(0);
    return code < 32 ? String.fromCharCode(0x2400 + code) : `\\u${code.toString(16).padStart(4, "0")}`;
  });
}

/** element("span.dim", child, ...) */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.className = classes.join(" ");
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

function button(label, onclick) {
  return Object.assign(element("button.link", label), { type: "button", onclick });
}

/** A link to a place in the page: see `addressOf`. */
function link(label, place) {
  return Object.assign(element("a.link", label), { href: addressOf(place) });
}

/** A table whose first row is its header. A cell is its content, or a "td" of its own. */
function table(header, rows) {
  const cell = (content) => (content?.tagName === "TD" ? content : element("td", content));
  const head = element("tr", header.map((label) => element("th", label)));
  return element("table", head, rows.map((cells) => element("tr", cells.map(cell))));
}

/** A disclosure whose body is made when it is first opened. */
function folded(selector, summary, body, open = false) {
  const made = element(`details.${selector}`, element("summary", summary));
  const fill = () => made.open && made.children.length === 1 && made.append(element("div.body", body()));
  made.open = open;
  made.ontoggle = fill;
  fill();
  return made;
}

/** The first and last few of many items, and between them a button that brings more. */
function abridged(items, draw, noun, first = 0, last = items.length, ends = 8) {
  const drawn = (from, to) => items.slice(from, to).map((item, offset) => draw(item, from + offset));
  if (last - first <= 3 * ends) return drawn(first, last);
  const more = button(`Show more of the ${figure(last - first - 2 * ends)} ${noun} between`, () => {
    const revealed = abridged(items, draw, noun, first + ends, last - ends, 8 * ends);
    more.replaceWith(...revealed);
    revealed[0].querySelector("summary")?.focus();
  });
  more.classList.add("more");
  return [...drawn(first, first + ends), more, ...drawn(last - ends, last)];
}

/** Draws only the rows in sight. Gives a function that draws them again. */
function scroller(box, count, draw) {
  const sheet = styled(element("div.sheet"), { height: `${count * ROW_HEIGHT}px` });
  let shown;
  function paint(always) {
    const first = Math.max(0, Math.floor(box.scrollTop / ROW_HEIGHT) - 5);
    if (first === shown && !always) return;
    shown = first;
    const rows = range(first, Math.min(count - first, ROWS_DRAWN));
    sheet.replaceChildren(...rows.map((row) => styled(draw(row), { top: `${row * ROW_HEIGHT}px` })));
  }
  box.replaceChildren(sheet);
  box.onscroll = () => paint(false);
  paint(true);
  return () => paint(true);
}

/** The first few of some items, and a button that brings the rest. */
function firstFew(items, draw, most, noun) {
  const drawn = (from, to) => items.slice(from, to).map((item, offset) => draw(item, from + offset));
  if (items.length <= most) return drawn(0);
  const more = button(`Show ${counted(items.length - most, `more ${noun}`)}`, () => more.replaceWith(...drawn(most)));
  more.classList.add("more");
  return [...drawn(0, most), more];
}
