// One card for each pair or group: a row for the input or canonical row, then one for each of its matches.

const FOLDED_MEMBERS = 6;
const anyCompared = data.fields.some((field) => field.kind !== "other");
const typicalLengths = data.fields.map((_, at) => {
  const lengths = rows.slice(0, 600).map((row) => row.values[at]?.length).filter(Boolean);
  return lengths.sort((a, b) => a - b)[Math.floor(lengths.length * 0.8)] ?? 0;
});
const fieldWidth = (at) => 8 + Math.min(typicalLengths[at], 60);

function shownFields() {
  const needed = (field) => !anyCompared || field.kind !== "other";
  return [...data.fields.keys()].filter((at) => byId("others").checked || needed(data.fields[at]));
}

function valueCell(row, other, at, part) {
  const field = data.fields[at];
  const cell = element("td", { className: field.kind === "other" && anyCompared ? "other" : "value" });
  const shown = (value) => (isCut(value) ? [...value].slice(0, -1).join("") : value);
  const [value, against] = [row.values[at], other?.values[at]];
  if (field[row.side] === null || row.absent) return cell;
  if (!value?.trim()) return element("td", { className: "blank" }, "blank");
  const comparable = against?.trim() && field.kind !== "other";
  const text = comparable ? markDifferences(shown(value), shown(against)) : shown(value);
  cell.append(element("bdi", {}, text, isCut(value) && "…"));
  if (comparable && typeof part === "number" && part < 1) {
    cell.append(element("span", { className: "part", title: "This column's similarity" }, twoPlaces(part)));
  }
  return cell;
}

function rowLabel(row, role) {
  const key = keyOf(row);
  const short = key !== null && key.length > 12 ? `…${[...key].slice(-5).join("")}` : key;
  return element("th", { scope: "row", title: key ?? "" }, [role, short].filter(Boolean).join(" "));
}

function scoreCell(member) {
  if (typeof member.score !== "number") return element("td", { className: "note" }, "paired on this page");
  const tag = (text, className = "") => element("span", { className: `tag ${className}` }, text);
  return element(
    "td",
    { className: "score" },
    element("b", {}, twoPlaces(member.score)),
    typeof member.confidence === "number" && [" · ", element("b", {}, percent(member.confidence))],
    member.verdict && tag(member.verdict),
    member.rank > 1 && tag(`rank ${member.rank}`),
    tag("dropped", "dropped"),
  );
}

const action = (name, text, title = "") => element("button", { className: name, value: name, title, tabIndex: -1 }, text);
const pairButton = () => action("pair", "Pair…", "Mark this row as the same as another row on the page");

function card(item) {
  const fields = shownFields();
  const members = item.unfolded ? item.members : item.members.slice(0, FOLDED_MEMBERS);
  const headRole = isLookup ? "Input" : item.head.absent ? "Not in result" : item.size > 1 ? "Canonical" : "";
  const head = element("tr", { className: "head", tabIndex: members.length ? -1 : 0, row: item.head });
  const compareHead = (member) => {
    const cells = fields.map((at) => valueCell(item.head, member, at));
    const state = element("td", { className: "note" }, !members.length && (isLookup ? "no match" : "alone"));
    head.replaceChildren(rowLabel(item.head, headRole), ...cells, state, element("td", { className: "actions" }, pairButton()));
  };
  compareHead(members[0]);

  const lines = members.map((member) =>
    element(
      "tr",
      { className: "member", tabIndex: 0, row: member, against: item.head, onfocus: () => compareHead(member) },
      rowLabel(member, isLookup ? "Match" : ""),
      fields.map((at) => valueCell(member, item.head, at, member.scores?.[at])),
      scoreCell(member),
      element("td", { className: "actions" }, action("same", "Same"), action("different", "Different"), pairButton()),
    ),
  );

  const allWidth = sum(fields.map(fieldWidth));
  const name = ({ left, right }) => [...new Set([left, right])].filter(Boolean).join(" / ");
  const headings = element(
    "tr",
    {},
    element("th", { style: "width: 132px" }, item.size > 1 && element("b", {}, counted(item.size, "row"))),
    fields.map((at) => element("th", { style: `width: ${(fieldWidth(at) / allWidth) * 100}%` }, name(data.fields[at]))),
    element("th", { style: `width: ${isLookup ? 176 : 130}px` }, isLookup ? "similarity · confidence" : "similarity"),
    element("th", { style: "width: 218px" }),
  );
  const table = element("table", { style: `min-width: ${520 + 4.5 * allWidth}px` }, element("thead", {}, headings), element("tbody", {}, head, lines));
  return element("article", { className: "card", item }, table, cardFooter(item, members.length));
}

function cardFooter(item, shown) {
  const folded = item.members.length - shown;
  const leftOut = (item.size ?? 0) - item.members.length - (item.head.absent ? 0 : 1);
  if (folded <= 0 && leftOut <= 0) return null;
  return element(
    "p",
    { className: "note" },
    folded > 0 && element("button", { value: "unfold" }, `Show ${folded} more`),
    leftOut > 0 && `${counted(leftOut, "closer row")} of this group ${leftOut === 1 ? "is" : "are"} not on the page.`,
  );
}
