// The decisions that the run was given and the marks made on the page: { left, right, decision, at }, by row name.
// Each mark is stored under a name of its own, so tabs never write over each other's. One that is withdrawn stays,
// with no decision, to hide a given decision or an older mark.

const marks = new Map();
const undoable = []; // what each action replaced, and where it was made
const pairName = (left, right) => JSON.stringify(isLookup ? [left, right] : [left, right].sort());
const given = new Map(data.decisions.map(([left, right, decision]) => [pairName(left, right), decision]));
for (const [left, right, decision] of data.decisions) marks.set(pairName(left, right), { left, right, decision, at: 0 });
let lastMarkedAt = 0;
let marksAreKept = remember("usable", true);

const standingMarks = () => [...marks.values()].filter((mark) => mark.decision).sort((a, b) => a.at - b.at);
const decisionOn = (left, right) => marks.get(pairName(nameOf(left), nameOf(right)))?.decision ?? null;
const rowsOf = (mark) => [rowNamed("left", mark.left), rowNamed(OTHER_SIDE, mark.right)];

function markOf(one, other, decision) {
  const [left, right] = one.side === "left" ? [one, other] : [other, one];
  return { left: nameOf(left), right: nameOf(right), decision };
}

function loadMarks() {
  for (const mark of recallAll(`${pageName}:mark:`)) {
    const name = pairName(mark.left, mark.right);
    if (mark.at > (marks.get(name)?.at ?? 0)) marks.set(name, mark);
    lastMarkedAt = Math.max(lastMarkedAt, mark.at);
  }
}

// Returns the marks that would put things back.
function storeMarks(changes) {
  return changes.map(({ left, right, decision }) => {
    const name = pairName(left, right);
    const before = { left, right, decision: marks.get(name)?.decision ?? null };
    lastMarkedAt = Math.max(Date.now(), lastMarkedAt + 1);
    marks.set(name, { left, right, decision, at: lastMarkedAt });
    marksAreKept &&= remember(`${pageName}:mark:${name}`, marks.get(name));
    return before;
  }).reverse();
}

loadMarks();
