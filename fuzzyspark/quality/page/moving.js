// Where the person is in the list, and moving about in it.

let viewBeforeSearch = view;
let justMarked = false; // whether the focus is where the last mark left it

const cardOf = (line) => line.closest(".card");
const lineFor = (node, row) => [...node.querySelectorAll(".row[tabindex]")].find((line) => isSameRow(line.row, row));

function isInSight(line) {
  const { top, bottom } = line.getBoundingClientRect();
  return bottom > Math.max(document.querySelector(".toolbar").getBoundingClientRect().bottom, 0) && top < innerHeight;
}

// The line that keys act on. One that was scrolled out of sight is no longer it.
function currentLine() {
  if (view === "questions") return linesOf(byId("list"))[0];
  const line = document.activeElement.closest("#list .row");
  return line && isInSight(line) ? line : undefined;
}

function unfold(node) {
  node.item.unfolded = true;
  return linesOf(redraw(node))[FOLDED_MEMBERS];
}

// The line below. Folded members and further cards are brought out on the way.
function lineAfter(line) {
  if (line.nextSibling?.querySelector(".unfold")) return unfold(cardOf(line));
  const own = linesOf(cardOf(line));
  return own[own.indexOf(line) + 1] ?? firstLineAfter(cardOf(line));
}

function firstLineAfter(node) {
  if (!node.nextSibling) showMore();
  return node.nextSibling ? linesOf(node.nextSibling)[0] : undefined;
}

function move(by) {
  if (view === "questions") return ask(asking + by);
  const [line, lines] = [currentLine(), linesOf(byId("list"))];
  const above = () => lines.findLast((other) => other.compareDocumentPosition(line) & Node.DOCUMENT_POSITION_FOLLOWING);
  (!line ? (lines.find(isInSight) ?? lines[0]) : by > 0 ? lineAfter(line) : above())?.focus();
}

function ask(number) {
  asking = Math.min(Math.max(number, 0), data.questions.length);
  showList();
  (currentLine() ?? byId("download")).focus();
}

function goToFound() {
  const node = cards()[0];
  if (node) (query() ? lineFor(node, foundRow(node.item)) : linesOf(node)[0]).focus();
}

function placeOf(line) {
  const card = line && cards().indexOf(cardOf(line));
  return { view, search: byId("search").value, asking, count: cards().length, card, row: line?.row, scroll: scrollY };
}

// Returns the line, if it is still there.
function returnTo(place) {
  ({ view, asking } = place);
  byId("search").value = place.search;
  showList(Math.max(place.count, 1));
  scrollTo(0, place.scroll);
  const line = cards()[place.card] && lineFor(cards()[place.card], place.row);
  line?.focus();
  return line;
}

// Typing searches the whole page. A tab then narrows what was found.
function onSearch() {
  if (query() && view !== "found" && byId("views").querySelector("[value=found]").hidden) [viewBeforeSearch, view] = [view, "found"];
  if (!query() && view === "found") view = viewBeforeSearch;
  showList();
}

function openView(name) {
  if (name === "questions") byId("search").value = "";
  view = name;
  showList();
}
