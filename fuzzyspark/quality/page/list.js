// The list of cards: its views, and how it shows the state of the marks.

const PAGE = 30;
const sorted = (items, ...measures) =>
  [...items].sort((a, b) => measures.reduce((order, measure) => order || measure(a) - measure(b), 0));
const itemOf = (head, ...candidates) => ({ head, members: [], candidates });

data.items.forEach((item) => (item.isOutcome = true)); // as against a question, a mark or a row by itself
const matches = data.items.filter((item) => item.members.length);
const nearest = (item) => (item.candidates.length ? scaled(item.candidates[0]) : -1);
const alone = sorted(data.items.filter((item) => !item.members.length), (item) => -nearest(item));
const weakest = (item) => item.members[0];
const doubtful = sorted(matches, (item) => weakest(item).rank > 1, (item) => weakest(item).confidence, (item) => weakest(item).score);
const listedNames = new Set(data.items.flatMap(ownRows).filter((row) => row.side === OTHER_SIDE).map(nameOf));
const otherSide = knownRows(OTHER_SIDE).map((row) => itemOf(row));
const unlisted = otherSide.filter((item) => !listedNames.has(nameOf(item.head)));

function nearSlider() {
  const distance = (member) => Math.abs(scaled(member) - (triedStep ?? runStep) / 100);
  return sorted(matches, (item) => Math.min(...item.members.map(distance)));
}

// The page's own marks come first, the newest at the top, so that a long file of earlier decisions does not bury them.
const markedItems = () => standingMarks().reverse().map((mark) => itemOf(...rowsOf(mark)));
const everything = () => (isLookup && pairing?.row.side === "left" ? otherSide : [...doubtful, ...alone, ...unlisted]);
const matchUnit = isLookup ? ["match", "matches"] : ["group"];

const views = {
  ...(data.questions.length && { questions: { name: "Questions" } }),
  doubtful: { name: "Most doubtful", unit: matchUnit, order: `lowest ${isLookup ? "confidence" : "similarity"} first`, items: () => doubtful },
  near: { name: "Near the slider", unit: matchUnit, order: "nearest to the slider first", items: nearSlider },
  ...(!isLookup && {
    largest: { name: "Largest", unit: matchUnit, order: "largest first", items: () => sorted(matches, (item) => -item.size) },
    loosest: { name: "Loosest", unit: matchUnit, order: "lowest mean similarity first", items: () => sorted(matches, (item) => item.mean) },
  }),
  alone: { name: isLookup ? "Unmatched" : "Alone", unit: ["row"], order: data.hasCandidates && "nearest to a match first", items: () => alone },
  marked: { name: "Marked", unit: ["marked pair"], order: "newest first", items: markedItems },
  found: { name: "All found", items: everything },
};

const isAnswered = (question) => decisionOn(question.head, question.candidates[0]) !== null;
const unansweredFrom = (start) => [...data.questions, null].findIndex((question, at) => at >= start && !(question && isAnswered(question)));
let asking = unansweredFrom(0); // the question that is shown; past the last one, none
let view = asking < data.questions.length ? "questions" : matches.length || !alone.length ? "doubtful" : "alone";
let listed = [];
let pairing = null; // while a pair is being made by hand: its first `row`, and the `place` to go back to
let hasDownloaded = false;

const cards = () => [...byId("list").children];
const linesOf = (node) => [...node.querySelectorAll(".row[tabindex='0']")];

// A row that the page does not hold can still be named by its id.
function typedItems() {
  const wanted = pairing?.row.side === "left" && view === "found" && !data.holdsEveryRow && !sidesWithoutKey.includes(OTHER_SIDE);
  return wanted && !known[OTHER_SIDE].has(query()) ? [itemOf(rowNamed(OTHER_SIDE, query()))] : [];
}

function showList(count = PAGE) {
  const { items, unit, order } = views[view];
  if (view === "questions") {
    listed = data.questions.slice(asking, asking + 1);
  } else {
    const found = searched(items());
    listed = [...found, ...typedItems()];
    fill("status", query() ? `${whole(found.length)} found ${unit ? "in this tab" : "among the rows on this page"}` : present([counted(found.length, ...unit), order]).join(", "));
  }
  if (query()) listed.forEach((item) => (item.unfolded ||= item.members.indexOf(foundRow(item)) >= FOLDED_MEMBERS));
  for (const button of byId("views").children) {
    button.ariaPressed = button.value === view;
    button.hidden = button.value === "found" && !query();
  }
  document.body.dataset.view = view;
  byId("question").hidden = view !== "questions";
  fill("list");
  showMore(count);
}

function showMore(count = PAGE) {
  const shown = cards().length;
  byId("list").append(...listed.slice(shown, shown + count).map(card));
  byId("more").hidden = shown + count >= listed.length;
  showState();
}

function redraw(old) {
  const node = card(old.item);
  old.replaceWith(node);
  showState();
  return node;
}

function showState() {
  for (const line of byId("list").querySelectorAll(".member, .candidate, .paired")) {
    const { left, right } = markOf(line.against, line.row);
    const decision = marks.get(pairName(left, right))?.decision ?? "";
    const earlier = decision === given.get(pairName(left, right));
    line.dataset.decision = decision;
    line.classList.toggle("earlier", earlier);
    line.classList.toggle("under", line.matches(".member") && !earlier && triedStep !== null && stepOf(scaled(line.row)) < triedStep);
    for (const button of line.querySelectorAll(".same, .different")) button.ariaPressed = button.value === decision;
  }
  if (view === "questions") showProgress();
  showNextRun(hasDownloaded || view === "marked" || (view === "questions" && !listed.length));
  showPairing();
  highlightHits();
}

function showProgress() {
  const [count, answered] = [data.questions.length, data.questions.filter(isAnswered).length];
  fill("status", `${answered} of ${count} answered. The next run learns from your answers, for all its rows.`);
  fill("prompt", asking < count ? `Question ${asking + 1} of ${count}: are these two the same?` : "That was the last question.");
  byId("back").disabled = asking === 0;
  byId("skip").disabled = asking === count;
}

function showPairing() {
  byId("pairing").hidden = !pairing;
  document.body.dataset.pairing = pairing ? "yes" : "";
  if (!pairing) return;
  const wanted = !isLookup ? "row" : pairing.row.side === "left" ? "reference row" : "input row";
  fill("pairing", `Search for the ${wanted} that is the same as `, mention(pairing.row), " by its values or its id, and press “This one” or S on it. Esc cancels.");
}
