// One card for each item: a line for its head, then one for each match, candidate and row paired with it by hand.
// A line knows its `row`, and the row that a mark on it is `against`.

const FOLDED_MEMBERS = 6;
const KEY_LENGTH = 40;
const anyCompared = data.fields.some((field) => field.kind !== "other");
const fieldWidths = data.fields.map((_, at) => {
  const lengths = onCards.slice(0, 600).map((row) => row.values[at]?.length).filter(Boolean);
  const typical = lengths.sort((a, b) => a - b)[Math.floor(lengths.length * 0.8)] ?? 0;
  return 8 + Math.min(typical, 60);
});
const fieldName = (at) => [...new Set([data.fields[at].left, data.fields[at].right])].filter(Boolean).join(" / ");

function shownFields() {
  const needed = (field) => !anyCompared || field.kind !== "other";
  return [...data.fields.keys()].filter((at) => byId("others").checked || needed(data.fields[at]));
}

// Cells of one field are equally wide on every line, so where a line wraps they still stand above each other.
function cell(at, className, ...children) {
  const node = element("div", { className, role: "cell", style: `flex: ${fieldWidths[at]} 1 ${4 * fieldWidths[at] + 30}px` }, children);
  node.dataset.name = fieldName(at);
  return node;
}

function valueCell(row, other, at) {
  const [field, value, against, part] = [data.fields[at], row.values[at], other?.values[at], row.scores?.[at]];
  if (field[row.side] === null || row.absent) return cell(at, "empty");
  if (!value?.trim()) return cell(at, "blank", "blank");
  const shown = (text) => (isCut(text) ? [...text].slice(0, -1).join("") : text);
  const comparable = against?.trim() && field.kind !== "other";
  return cell(
    at,
    field.kind === "other" && anyCompared ? "other" : "value",
    element("bdi", {}, comparable ? markDifferences(shown(value), shown(against)) : shown(value), isCut(value) && "…"),
    comparable && typeof part === "number" && part < 1 && element("span", { className: "part", title: "This column's similarity" }, twoPlaces(part)),
  );
}

const valueCells = (row, other) => element("div", { className: "values" }, shownFields().map((at) => valueCell(row, other, at)));
const tag = (text, className = "") => element("span", { className: `tag ${className}` }, text);
const action = (name, text, title = "") => element("button", { className: name, value: name, title, tabIndex: -1 }, text);
const findButton = () => action("find", "Find…", "Search for the row that is the same as this one (F)");

function rowLabel(row, role) {
  const key = keyOf(row);
  const id = key !== null && element("bdi", {}, shortened(key, KEY_LENGTH));
  return element("div", { className: "label", role: "rowheader", title: key ?? "" }, role, role && id && " ", id);
}

function scoreCell(row) {
  return element(
    "div",
    { className: "score", role: "cell" },
    typeof row.score === "number" && element("b", {}, twoPlaces(row.score)),
    typeof row.confidence === "number" && [" · ", element("b", {}, percent(row.confidence))],
    row.verdict && tag(row.verdict),
    row.rank > 1 && tag(`rank ${row.rank}`),
    tag("under the slider", "dropped"),
    tag("decided earlier", "given"),
  );
}

function pairLine(row, against, className, role, number) {
  const buttons = [
    number && element("kbd", { title: "The key that picks this row" }, number),
    !isLookup && className === "member" && findButton(),
    action("same", "Same"),
    action("different", "Different"),
  ];
  return element(
    "div",
    { className: `row ${className}`, role: "row", tabIndex: 0, row, against, number },
    rowLabel(row, role),
    valueCells(row, against),
    scoreCell(row),
    element("div", { className: "actions" }, buttons, action("pair", "This one")),
    (row.why || "near" in row) && element("p", { className: "why" }, "near" in row && ["Against ", mention(against), ": "], row.why),
  );
}

function headLine(item, lines) {
  const { head, members } = item;
  const role = head.side === "right" ? "Reference" : isLookup ? "Input" : head.absent && item.size ? "Not in result" : item.size > 1 ? "Canonical" : "";
  const state = head.absent ? !item.size && "not on this page" : item.isOutcome && !members.length && (isLookup ? "no match" : "alone");
  const buttons = [
    item.isOutcome && lines.some((line) => line.number) && action("none", isLookup ? "None fits" : "No outsider", "Mark the numbered rows as different (N)"),
    findButton(),
    action("pair", "This one"),
  ];
  return element(
    "div",
    { className: "row head", role: "row", tabIndex: lines.length ? -1 : 0, row: head },
    rowLabel(head, role),
    valueCells(head, lines[0]?.row),
    element("div", { className: "score note" }, state),
    element("div", { className: "actions" }, buttons),
  );
}

// The rows that a mark calls the same as one on this card, and that the card does not show already.
function pairedLines(item) {
  const shown = [item.head, ...item.members, ...item.candidates];
  const own = isLookup ? [item.head] : [item.head, ...item.members];
  return standingMarks()
    .filter((mark) => mark.decision === "same")
    .flatMap((mark) => [rowsOf(mark), rowsOf(mark).reverse()])
    .filter(([ours, theirs]) => own.some((row) => isSameRow(row, ours)) && !shown.some((row) => isSameRow(row, theirs)))
    .map(([ours, theirs]) => pairLine(theirs, ours, "paired", "Paired"));
}

function card(item) {
  const members = item.unfolded ? item.members : item.members.slice(0, FOLDED_MEMBERS);
  // The rows to pick from: in a lookup the matches too, in a grouping only the outsiders.
  const choices = !item.isOutcome ? [] : isLookup ? [...members, ...item.candidates] : item.candidates;
  const number = (row) => (choices.includes(row) && choices.indexOf(row) < 9 ? choices.indexOf(row) + 1 : null);
  const candidateRole = !item.isOutcome ? (isLookup ? "Reference" : "") : isLookup ? "Candidate" : "Outsider";
  const lines = [
    ...members.map((row) => pairLine(row, item.head, "member", isLookup ? "Match" : "", number(row))),
    ...item.candidates.map((row) => pairLine(row, item.members[row.near] ?? item.head, "candidate", candidateRole, number(row))),
    ...(item.isOutcome ? pairedLines(item) : []),
  ];
  const head = headLine(item, lines);
  const headings = element(
    "div",
    { className: "row headings", role: "row" },
    element("b", { className: "label" }, item.size > 1 && counted(item.size, "row")),
    element("div", { className: "values" }, shownFields().map((at) => cell(at, "name", fieldName(at)))),
    element("div", { className: "score" }, lines.length > 0 && (isLookup ? "similarity · confidence" : "similarity")),
  );
  const rows = [head, ...lines.slice(0, members.length), cardFooter(item, members.length), ...lines.slice(members.length)];
  const node = element("article", { className: "card", role: "table", item }, headings, rows);
  node.compareWith = (row) => head.querySelector(".values").replaceWith(valueCells(item.head, row));
  return node;
}

function cardFooter(item, shown) {
  const folded = item.members.length - shown;
  const absent = (item.size ?? 0) - item.members.length - (item.head.absent ? 0 : 1);
  if (folded <= 0 && absent <= 0) return null;
  return element(
    "p",
    { className: "note" },
    folded > 0 && action("unfold", `Show ${folded} more`),
    absent > 0 && `${counted(absent, "closer row")} of this group ${absent === 1 ? "is" : "are"} not on the page.`,
  );
}
