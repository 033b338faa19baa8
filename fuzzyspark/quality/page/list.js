// The list: its views, search, marking and keyboard.

const PAGE = 30;
const matches = data.items.filter((item) => item.members.length);
const alone = data.items.filter((item) => !item.members.length);
const sorted = (items, ...measures) =>
  [...items].sort((a, b) => measures.reduce((order, measure) => order || measure(a) - measure(b), 0));
const weakest = (item) => item.members[0];
const doubtful = sorted(matches, (item) => weakest(item).rank > 1, (item) => weakest(item).confidence, (item) => weakest(item).score);

function nearSlider() {
  const distance = (member) => Math.abs(member.score - (triedStep ?? runStep) / 100);
  return sorted(matches, (item) => Math.min(...item.members.map(distance)));
}

function markedItems() {
  return [...marks.values()].map(({ left, right }) => {
    const together = data.items.some((item) => item.head === left && item.members.includes(right));
    return { head: left, members: [together ? right : { id: right.id, key: right.key, values: right.values, side: right.side }] };
  });
}

const views = {
  doubtful: { name: "Most doubtful", order: `lowest ${isLookup ? "confidence" : "similarity"} first`, items: () => doubtful },
  near: { name: "Near the slider", order: "nearest to the slider first", items: nearSlider },
  ...(!isLookup && {
    largest: { name: "Largest", order: "largest first", items: () => sorted(matches, (item) => -item.size) },
    loosest: { name: "Loosest", order: "lowest mean similarity first", items: () => sorted(matches, (item) => item.mean) },
  }),
  alone: { name: isLookup ? "Unmatched" : "Alone", items: () => alone },
  marked: { name: "Marked", items: markedItems },
};
let view = matches.length || !alone.length ? "doubtful" : "alone";
let listed = [];
let picked = null; // the first row of a pair being made by hand

const searchable = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const textOf = (item) => (item.text ??= searchable([item.head, ...item.members].flatMap((row) => [row.key, ...row.values]).join("\n")));
const lines = () => [...byId("list").querySelectorAll("tr[tabindex='0']")];

function showList() {
  const terms = searchable(byId("search").value).split(/\s+/).filter(Boolean);
  const everywhere = terms.length > 0 && view !== "marked";
  const items = everywhere ? [...new Set([...views[view].items(), ...doubtful, ...alone])] : views[view].items();
  listed = items.filter((item) => terms.every((term) => textOf(item).includes(term)));
  if (everywhere) listed.forEach((item) => (item.unfolded = true));
  const unit = view === "marked" ? ["marked pair"] : view === "alone" ? ["row"] : isLookup ? ["match", "matches"] : ["group"];
  byId("status").textContent = everywhere
    ? `${whole(listed.length)} found among the rows on this page`
    : [counted(listed.length, ...unit), views[view].order].filter(Boolean).join(", ");
  for (const button of byId("views").children) button.ariaPressed = button.value === view;
  byId("list").replaceChildren();
  showMore();
}

function showMore() {
  const shown = byId("list").children.length;
  byId("list").append(...listed.slice(shown, shown + PAGE).map(card));
  byId("more").hidden = shown + PAGE >= listed.length;
  showState();
}

function showState() {
  for (const line of byId("list").querySelectorAll(".member")) {
    const decision = decisionOn(line.against, line.row);
    line.dataset.decision = decision ?? "";
    line.classList.toggle("under", triedStep !== null && stepOf(line.row.score) < triedStep);
    for (const button of line.querySelectorAll(".same, .different")) button.ariaPressed = button.value === decision;
  }
  const unwritable = keysKnown() ? [...marks.values()].filter((mark) => !isWritable(mark)).length : 0;
  byId("download").textContent = marks.size ? `Download ${counted(marks.size - unwritable, "decision")}` : "Download decisions";
  if (unwritable) byId("download").append(` (${whole(unwritable)} left out: blank key)`);
  byId("download").disabled = !marks.size;
  byId("keys").hidden = view !== "marked" || !sidesWithoutKey.length;
  byId("next-run").hidden = view !== "marked" || !marks.size || !keysKnown();
  if (!byId("next-run").hidden) [byId("flags").textContent, byId("csv").value] = [nextRunFlags(), decisionsCsv()];
  byId("picking").hidden = !picked;
  if (picked) {
    const wanted = !isLookup ? "row" : picked.side === "left" ? "reference row" : "input row";
    const name = picked.values.find(Boolean)?.slice(0, 60) ?? "this row";
    byId("picking").textContent = `Find the ${wanted} that is the same as “${name}” and press Pair on it. Esc cancels.`;
  }
}

function showLeftOut() {
  const part = (shown, all, name) => shown < all && `${whole(shown)} of ${whole(all)} ${name}`;
  const parts = [
    isLookup ? part(matches.length, totals.matched + totals.further, "matches") : part(matches.length, totals.joined, "groups of 2 or more"),
    !isLookup && part(sum(matches.map((item) => item.members.length)), totals.matched, "duplicates"),
    isLookup ? part(alone.length, totals.rows - totals.matched, "unmatched rows") : part(alone.length, totals.groups - totals.joined, "lone rows"),
  ].filter(Boolean);
  const chosen = `the most doubtful${isLookup ? "" : ", largest and loosest"}, and some from every score`;
  byId("left-out").textContent = [
    parts.length && `This page holds a sample (${chosen}): ${parts.join("; ")}. Search sees only these. The totals and histogram count every row.`,
    data.fieldsLeftOut && `${counted(data.fieldsLeftOut, "column")} that the run did not compare are left out.`,
    rows.some((row) => row.values.some(isCut)) && `Values are cut at ${data.maxCharacters} characters.`,
  ].filter(Boolean).join(" ");
}

function pick(row) {
  const sameRow = picked && picked.side === row.side && identity(picked) === identity(row);
  if (picked && !sameRow && (!isLookup || picked.side !== row.side)) {
    const [left, right] = picked.side === "left" ? [picked, row] : [row, picked];
    decide(left, right, "same");
    picked = null;
    view = "marked";
    byId("search").value = "";
    showList();
  } else {
    picked = sameRow ? null : row;
    showState();
  }
}

function mark(line, decision) {
  if (line?.against) decide(line.against, line.row, decision);
  showState();
}

function move(line, by) {
  const at = line ? lines().indexOf(line.tabIndex ? line.nextSibling : line) + by : 0;
  if (at >= lines().length) showMore();
  lines()[at]?.focus();
}

function tryThreshold(step) {
  triedStep = step;
  showTried();
  if (view === "near") showList();
  else showState();
}

byId("list").onclick = ({ target }) => {
  const line = target.closest("tr");
  if (target.value === "pair") pick(line.row);
  else if (target.value === "unfold") {
    const old = target.closest(".card");
    const unfolded = card(Object.assign(old.item, { unfolded: true }));
    old.replaceWith(unfolded);
    unfolded.querySelectorAll(".member")[FOLDED_MEMBERS].focus();
    showState();
  } else if (target.value) {
    mark(line, line.dataset.decision === target.value ? undefined : target.value);
    line.focus();
  }
};

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches("input[type=search], select, textarea");
  const line = event.target.closest("#list tr");
  const judge = (decision) => () => line && (mark(line, decision), move(line, 1));
  const keys = {
    escape: () => ((picked = null), showState(), event.target.blur()),
    ...(event.target === byId("search") && { enter: () => move(null, 0) }),
    ...(line && { arrowdown: () => move(line, 1), arrowup: () => move(line, -1) }),
    ...(!typing && {
      j: () => move(line, 1),
      k: () => move(line, -1),
      s: judge("same"),
      d: judge("different"),
      u: () => mark(line, undefined),
      p: () => line && pick((event.shiftKey && line.against) || line.row),
      "/": () => byId("search").select(),
    }),
  };
  const handle = keys[event.key.toLowerCase()];
  if (handle) (event.preventDefault(), handle());
};

for (const [value, { name }] of Object.entries(views)) {
  byId("views").append(element("button", { value, onclick: () => ((view = value), showList()) }, name));
}
byId("slider").oninput = () => tryThreshold(Math.round(byId("slider").value * 100));
byId("reset").onclick = () => (tryThreshold(null), byId("slider").focus());
byId("search").oninput = byId("others").onchange = showList;
byId("more").onclick = showMore;
byId("download").onclick = () => {
  if (keysKnown()) return download();
  view = "marked";
  showList();
  byId(`${sidesWithoutKey.find((side) => keyName(side) === undefined)}-key`).focus();
};
byId("others-label").hidden = !anyCompared || data.fields.every((field) => field.kind !== "other");
showKeyChoice(showList);
showLeftOut();
showList();
