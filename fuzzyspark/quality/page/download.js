// The file of decisions, and what the next run needs to read it.

const [DECISIONS_FILE, WITHDRAWN_FILE] = ["decisions.csv", "withdrawn.csv"];
const keyedMarks = () => standingMarks().map((mark) => [...rowsOf(mark).map(keyOf), mark.decision]);
const writableMarks = () => keyedMarks().filter((cells) => !cells.includes(null));
const csvOf = (header, lines) => [header, ...lines.map((cells) => cells.map(csvCell).join(",")), ""].join("\r\n");
const decisionsCsv = () => csvOf("left,right,decision", writableMarks());

// A stored state keeps its decisions, so leaving one out of the file does not withdraw it.
function withdrawnPairs() {
  const pairs = data.isState ? data.decisions.map(([left, right]) => [left, right]) : [];
  return pairs.filter((pair) => !marks.get(pairName(...pair)).decision);
}

function showNextRun(wanted) {
  const count = standingMarks().length;
  const unwritable = keysKnown() ? count - writableMarks().length : 0;
  fill(
    "download",
    count ? `Download ${counted(count - unwritable, "decision")}` : "Download decisions",
    unwritable > 0 && ` (${whole(unwritable)} left out: blank key)`,
  );
  // With every given decision withdrawn, the empty file is still wanted.
  byId("download").disabled = !count && !given.size;
  byId("unsaved").hidden = marksAreKept || !undoable.length;
  byId("next-run").hidden = !wanted || byId("download").disabled;
  byId("instructions").hidden = !keysKnown();
  if (byId("next-run").hidden || !keysKnown()) return;

  const withdrawn = withdrawnPairs().length;
  const keyOptions = isLookup ? [["key", keyName("left")], ["reference_key", keyName("right")]] : [];
  const keys = keyOptions.filter(([option]) => !data.keysGiven.includes(option));
  const options = [...keys, ["decisions", DECISIONS_FILE], ...(withdrawn ? [["withdrawn", WITHDRAWN_FILE]] : [])];
  const word = (value) => (/^\w[\w.-]*$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`);
  fill("flags", options.map(([name, value]) => `--${name.replace("_", "-")} ${word(value)}`).join(" "));
  fill("keywords", options.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(", "));
  fill("earlier", given.size > 0 && "The file also holds the decisions that this run was given, so it replaces the earlier one.");
  fill("download-withdrawn", `Also download ${counted(withdrawn, "withdrawn decision")}`);
  byId("download-withdrawn").hidden = !withdrawn;
  byId("csv").value = decisionsCsv();
}

function showKeyChoice(onChange) {
  const choice = (side) => {
    const possible = possibleKeys(side);
    const options = possible.map((at) => new Option(data.fields[at][side], at, false, at === keyFields[side]));
    const select = element("select", { id: `${side}-key` }, new Option(possible.length ? "choose…" : "no column fits", ""), options);
    select.onchange = () => {
      keyFields[side] = select.value === "" ? undefined : Number(select.value);
      remember(`${pageName}:keys`, keyFields);
      onChange();
    };
    return element("label", {}, side === "left" ? " Input rows: " : " Reference rows: ", select);
  };
  fill("keys", sidesWithoutKey.length > 0 && "To download decisions, say which column is each row's id.", sidesWithoutKey.map(choice));
}
