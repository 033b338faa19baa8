// The marks that a person makes, the keys that name their rows, and the CSV file that carries them.

const rows = data.items.flatMap((item) => [item.head, ...item.members]);
rows.forEach((row, id) => (row.id = id));
for (const item of data.items) {
  item.head.side = "left";
  for (const member of item.members) member.side = isLookup ? "right" : "left";
}
const isCut = (value) => value !== null && [...value].length > data.maxCharacters;

// A side whose key the run did not name takes it from a field that is chosen on the page.
const storageName = byId("data").dataset.hash;
const stored = recall(storageName) ?? { marks: [], keyFields: {} };
const keyFields = stored.keyFields;
const sidesWithoutKey = isLookup ? ["left", "right"].filter((side) => data.keys[side] === null) : [];
const keyName = (side) => data.keys[side] ?? data.fields[keyFields[side]]?.[side];
const keysKnown = () => sidesWithoutKey.every((side) => keyName(side) !== undefined);
const keyOf = (row) => (sidesWithoutKey.includes(row.side) ? row.values[keyFields[row.side]] : row.key) ?? null;

// The fields that could be a key: never blank or cut, and never the same for two rows that differ.
function possibleKeys(side) {
  const own = rows.filter((row) => row.side === side);
  const different = new Set(own.map((row) => JSON.stringify(row.values))).size;
  return [...data.fields.keys()].filter((at) => {
    const values = own.map((row) => row.values[at]);
    const usable = values.every((value) => value !== null && !isCut(value));
    return data.fields[at][side] !== null && usable && new Set(values).size === different;
  });
}

// Marks are filed under their rows' keys, or else values, so a pair that is shown twice cannot be marked both ways.
const identity = (row) => row.key ?? JSON.stringify(row.values);
function pairName(left, right) {
  const names = [identity(left), identity(right)];
  return JSON.stringify(isLookup ? names : names.sort());
}

const marks = new Map();
const decisionOn = (left, right) => marks.get(pairName(left, right))?.decision;
const fileMark = (left, right, decision) => marks.set(pairName(left, right), { left, right, decision });
for (const [left, right, decision] of stored.marks) fileMark(rows[left], rows[right], decision);

function saveMarks() {
  remember(storageName, { keyFields, marks: [...marks.values()].map((m) => [m.left.id, m.right.id, m.decision]) });
}

function decide(left, right, decision) {
  if (decision) fileMark(left, right, decision);
  else marks.delete(pairName(left, right));
  saveMarks();
}

// A spreadsheet runs "=1+1", and rewrites "007", "1-2" and long numbers. A leading apostrophe stops all of that.
// Reading takes one off unless a letter follows it, so words and short whole numbers are written as they are.
function csvCell(key) {
  const plain = /^(?:0|[1-9]\d{0,10})$|^'?\p{L}/u.test(key);
  const text = plain ? key : `'${key}`;
  return /^[\w'-]+$/.test(text) ? text : `"${text.replaceAll('"', '""')}"`;
}

const isWritable = (mark) => keyOf(mark.left) !== null && keyOf(mark.right) !== null;

function decisionsCsv() {
  const line = (mark) => [csvCell(keyOf(mark.left)), csvCell(keyOf(mark.right)), mark.decision].join(",");
  return ["left,right,decision", ...[...marks.values()].filter(isWritable).map(line), ""].join("\r\n");
}

function nextRunFlags() {
  const flag = (name, value) => `${name} ${/^\w[\w.-]*$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`} `;
  const keys = isLookup ? flag("--key", keyName("left")) + flag("--reference-key", keyName("right")) : "";
  return `${keys}--decisions decisions.csv`;
}

function showKeyChoice(onChange) {
  const choice = (side) => {
    const possible = possibleKeys(side);
    const options = possible.map((at) => new Option(data.fields[at][side], at, false, at === keyFields[side]));
    const select = element("select", { id: `${side}-key` }, new Option(possible.length ? "choose…" : "no column fits", ""), options);
    select.onchange = () => {
      keyFields[side] = select.value === "" ? undefined : Number(select.value);
      saveMarks();
      onChange();
    };
    return element("label", {}, side === "left" ? " Input rows: " : " Reference rows: ", select);
  };
  byId("keys").replaceChildren("To download decisions, say which column is each row's id.", ...sidesWithoutKey.map(choice));
}

function download() {
  // Without the byte order mark, Excel reads the file in the local code page.
  const file = new Blob(["\ufeff", decisionsCsv()], { type: "text/csv;charset=utf-8" });
  element("a", { href: URL.createObjectURL(file), download: "decisions.csv" }).click();
}
