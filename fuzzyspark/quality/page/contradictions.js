// The marks that the next run could not obey together with some new ones.

// The standing marks that clash with `changes`. Withdrawing any one of them settles the clash.
function contradicted(changes) {
  const changed = new Set(changes.map((mark) => pairName(mark.left, mark.right)));
  const others = standingMarks().filter((mark) => !changed.has(pairName(mark.left, mark.right)));
  const added = changes.filter((mark) => mark.decision);
  const clashes = added.map((mark) => (isLookup ? competing : brokenChain)(mark, [...others, ...added]));
  return (clashes.find((clash) => clash.length) ?? []).filter((mark) => !added.includes(mark));
}

// An input row has only so many matches and, under one_to_one, a reference row has one.
function competing(mark, all) {
  if (mark.decision !== "same") return [];
  const sharing = (side) => all.filter((other) => other !== mark && other.decision === "same" && other[side] === mark[side]);
  if (sharing("left").length >= data.maxMatches) return sharing("left");
  return data.oneToOne ? sharing("right") : [];
}

// In a grouping "same" holds through chains, so no chain may join two rows that are called different.
function brokenChain(mark, all) {
  const links = new Map();
  for (const link of all.filter((each) => each.decision === "same")) {
    for (const end of [link.left, link.right]) links.set(end, [...(links.get(end) ?? []), link]);
  }
  const joined = reachedFrom(mark.left, links);
  const refusals = mark.decision === "different" ? [mark] : all.filter((each) => each.decision === "different");
  const refusal = refusals.find(({ left, right }) => joined.has(left) && joined.has(right));
  if (!refusal) return [];
  const cameBy = reachedFrom(refusal.left, links);
  const chain = [];
  for (let name = refusal.right; cameBy.get(name); name = otherEnd(chain.at(-1), name)) chain.push(cameBy.get(name));
  return [...chain, refusal];
}

const otherEnd = (link, name) => (link.left === name ? link.right : link.left);

// Breadth first: each row that the links lead to, with the link that led there.
function reachedFrom(start, links) {
  const cameBy = new Map([[start, null]]);
  for (const name of cameBy.keys()) {
    for (const link of links.get(name) ?? []) {
      if (!cameBy.has(otherEnd(link, name))) cameBy.set(otherEnd(link, name), link);
    }
  }
  return cameBy;
}

// Asks which of the clashing marks to withdraw. Nothing is stored until the person has chosen.
function showContradiction(clash, onWithdraw) {
  const choice = (mark) => {
    const [left, right] = rowsOf(mark).map(mention);
    const withdraw = () => onWithdraw({ ...mark, decision: null });
    return element("button", { onclick: withdraw }, "Withdraw: ", left, mark.decision === "same" ? " is the same as " : " is different from ", right);
  };
  const cancel = element("button", { onclick: hideContradiction }, "Cancel the new mark");
  fill("contradiction", element("b", {}, "That contradicts what is marked already."), clash.map(choice), cancel);
  byId("contradiction").hidden = false;
  byId("contradiction").scrollIntoView({ block: "nearest" });
}

function hideContradiction() {
  byId("contradiction").hidden = true;
}
