// The file of decisions, and what the next run needs to read it.

const FILE_NAME = "decisions.csv";
const keyedMarks = () => standingMarks().map((mark) => [...rowsOf(mark).map(keyOf), mark.decision]);
const writableMarks = () => keyedMarks().filter((cells) => !cells.includes(null));

function decisionsCsv() {
  return ["left,right,decision", ...writableMarks().map((cells) => cells.map(csvCell).join(",")), ""].join("\r\n");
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

  const keys = isLookup ? [["key", keyName("left")], ["reference_key", keyName("right")]] : [];
  const options = [...keys, ["decisions", FILE_NAME]];
  const word = (value) => (/^\w[\w.-]*$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`);
  fill("flags", options.map(([name, value]) => `--${name.replace("_", "-")} ${word(value)}`).join(" "));
  fill("keywords", options.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join(", "));
  fill("earlier", given.size > 0 && "The file also holds the decisions that this run was given, so it replaces the earlier one.");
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
