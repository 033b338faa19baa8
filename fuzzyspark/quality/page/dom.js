// The page's data, and helpers. Values reach the document only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...present(children));
  return node;
}

const fill = (id, ...children) => byId(id).replaceChildren(...present(children));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const whole = (number) => Math.round(number).toLocaleString("en-US");
const counted = (number, one, many = one + "s") => `${whole(number)} ${Math.round(number) === 1 ? one : many}`;
const sentences = (...parts) => present(parts).join(" ");
const stepOf = (score) => Math.floor(score * 100 + 1e-9);
// Rounded down, so that a score never looks as if it met a threshold that it missed.
const twoPlaces = (score) => (stepOf(score) / 100).toFixed(2);

function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(share * 100)}%`;
}

// A notebook's frame has no storage, and elsewhere it can be full. Says whether the value was stored.
function remember(name, value) {
  try {
    localStorage.setItem(`fuzzyspark:${name}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

// The values of all the names that start with `prefix`.
function recallAll(prefix) {
  try {
    const names = Object.keys(localStorage).filter((name) => name.startsWith(`fuzzyspark:${prefix}`));
    return names.map((name) => JSON.parse(localStorage.getItem(name)));
  } catch {
    return [];
  }
}

const recall = (name) => recallAll(name)[0] ?? null;

function save(name, text) {
  // Without the byte order mark, Excel reads the file in the local code page.
  const file = new Blob(["\ufeff", text], { type: "text/csv;charset=utf-8" });
  element("a", { href: URL.createObjectURL(file), download: name }).click();
}

// A spreadsheet runs "=1+1", and rewrites "007", "1-2" and long numbers. A leading apostrophe stops all of that.
// Reading takes one off unless a letter follows it, so words and short whole numbers are written as they are.
function csvCell(key) {
  const plain = /^(?:0|[1-9]\d{0,10})$|^'?\p{L}/u.test(key);
  const text = plain ? key : `'${key}`;
  return /^[\w'-]+$/.test(text) ? text : `"${text.replaceAll('"', '""')}"`;
}

const theme = document.documentElement.classList;
theme.toggle("dark", recall("dark") ?? matchMedia("(prefers-color-scheme: dark)").matches);
byId("theme").onclick = () => remember("dark", theme.toggle("dark"));
