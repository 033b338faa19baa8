// What the buttons and keys do.

const hasOneMatch = isLookup && data.maxMatches === 1;

// Stores the marks unless they contradict others, and then calls `moveOn`.
function decide(changes, place, moveOn) {
  loadMarks();
  hideContradiction();
  const clash = contradicted(changes);
  if (clash.length) return showContradiction(clash, (withdrawn) => decide([withdrawn, ...changes], place, moveOn));
  undoable.push({ changes: storeMarks(changes), place });
  showState();
  moveOn?.();
  justMarked = true;
}

// In a lookup of one match for each row, choosing a reference row on a row's card also turns down the one that the run chose.
function choosing(one, other) {
  const chosen = markOf(one, other, "same");
  const item = hasOneMatch ? data.items.find(({ head }) => nameOf(head) === chosen.left) : undefined;
  const displaced = (item?.members ?? []).filter((row) => nameOf(row) !== chosen.right && !decisionOn(item.head, row));
  return [...displaced.map((row) => markOf(item.head, row, "different")), chosen];
}

function judge(line, decision, movesOn) {
  // On a card's head, a key means the card's first pair, unless that would be one member among many.
  const pair = line?.against ? line : line && (isLookup || line.nextSibling === cardOf(line).lastChild) && line.nextSibling;
  if (!pair?.against) return;
  const isChoice = decision === "same" && cardOf(pair).item.isOutcome;
  decide(isChoice ? choosing(pair.against, pair.row) : [markOf(pair.against, pair.row, decision)], placeOf(pair), () => {
    if (view === "questions") ask(decision ? unansweredFrom(asking) : asking);
    else ((movesOn && (isChoice && hasOneMatch ? firstLineAfter(cardOf(pair)) : lineAfter(pair))) || pair).focus();
  });
}

const choicesOn = (line) => (line ? linesOf(cardOf(line)).filter((each) => each.number) : []);

function refuseAll(line, movesOn) {
  const changes = choicesOn(line).map((choice) => markOf(choice.against, choice.row, "different"));
  if (changes.length) decide(changes, placeOf(line), () => movesOn && firstLineAfter(cardOf(line))?.focus());
}

// Straight after a mark, that mark is undone, wherever the focus went. Otherwise a marked line loses its own.
function undo(line) {
  if (!justMarked && line?.dataset.decision) return judge(line, null, false);
  const last = undoable.at(-1);
  if (!last) return;
  decide(last.changes, last.place, () => {
    undoable.splice(undoable.indexOf(last));
    returnTo(last.place);
  });
}

function startPairing(line, row) {
  pairing = { row, place: placeOf(line) };
  showState();
}

function finishPairing(line) {
  const { row, place } = pairing;
  const other = [line.row, line.against].find((each) => each && (isLookup ? each.side !== row.side : !isSameRow(each, row)));
  if (!other) return isSameRow(line.row, row) && cancelPairing();
  decide(choosing(row, other), place, cancelPairing);
}

function cancelPairing() {
  const { place } = pairing;
  pairing = null;
  returnTo(place);
}

function find(line) {
  startPairing(line, isLookup ? cardOf(line).item.head : line.row);
  byId("search").value = "";
  byId("search").focus();
  onSearch();
}

function onEscape() {
  if (!byId("contradiction").hidden) hideContradiction();
  else if (pairing) cancelPairing();
  else document.activeElement.blur();
}

function onDownload() {
  loadMarks();
  hasDownloaded = true;
  showState();
  const unnamed = sidesWithoutKey.find((side) => keyName(side) === undefined);
  if (unnamed) byId(`${unnamed}-key`).focus();
  else save(DECISIONS_FILE, decisionsCsv());
}

function tryStep(step) {
  triedStep = step;
  showTried();
  if (view === "near") showList();
  else showState();
}

byId("list").onclick = ({ target, detail }) => {
  const line = target.closest(".row");
  justMarked = false;
  const toggle = () => judge(line, line.dataset.decision === target.value ? null : target.value, false);
  const buttons = {
    same: toggle,
    different: toggle,
    none: () => refuseAll(line, false),
    find: () => find(line),
    pair: () => finishPairing(line),
    unfold: () => unfold(cardOf(target)).focus(),
  };
  // The second half of a double click would take the mark off again, or answer the next question.
  if (detail < 2) buttons[target.value]?.();
};

byId("list").addEventListener("focusin", ({ target }) => {
  const line = target.closest(".row");
  if (line?.against !== cardOf(target).item.head) return;
  cardOf(line).compareWith(line.row);
  highlightHits();
});

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const [line, key] = [currentLine(), event.key.toLowerCase()];
  const pick = () => judge(choicesOn(line)[key - 1], "same", true);
  const shortcuts = {
    j: () => move(1),
    k: () => move(-1),
    s: () => line && (pairing ? finishPairing(line) : judge(line, "same", true)),
    d: () => judge(line, "different", true),
    n: () => refuseAll(line, true),
    u: () => undo(line),
    f: () => line && find(line),
    p: () => line && (pairing ? finishPairing(line) : startPairing(line, (event.shiftKey && line.against) || line.row)),
    "/": () => byId("search").select(),
    ...Object.fromEntries([..."123456789"].map((digit) => [digit, pick])),
    ...(event.target.closest("#list") && { arrowdown: () => move(1), arrowup: () => move(-1) }),
  };
  const typing = event.target.matches("input[type=search], select, textarea");
  const keys = { escape: onEscape, ...(event.target === byId("search") && { enter: goToFound }), ...(!typing && shortcuts) };
  if (!keys[key]) return;
  event.preventDefault();
  justMarked &&= key === "u";
  keys[key]();
};

addEventListener("storage", () => (loadMarks(), view === "marked" ? showList(Math.max(cards().length, PAGE)) : showState()));
fill("views", Object.entries(views).map(([value, { name }]) => element("button", { value, onclick: () => openView(value) }, name)));
byId("slider").oninput = () => tryStep(Math.round(byId("slider").value * 100));
byId("reset").onclick = () => (tryStep(null), byId("slider").focus());
byId("search").oninput = onSearch;
byId("others").onchange = () => showList();
byId("more").onclick = () => showMore();
byId("back").onclick = () => move(-1);
byId("skip").onclick = () => move(1);
byId("download").onclick = onDownload;
byId("download-withdrawn").onclick = () => save(WITHDRAWN_FILE, csvOf("left,right", withdrawnPairs()));
byId("others-label").hidden = !anyCompared || data.fields.every((field) => field.kind !== "other");
showKeyChoice(() => showList());
showList();
