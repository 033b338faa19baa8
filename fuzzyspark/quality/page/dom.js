// The page's data, and helpers. Values reach the document only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const isLookup = data.task === "lookup";

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const whole = (number) => Math.round(number).toLocaleString("en-US");
const counted = (number, one, many = one + "s") => `${whole(number)} ${Math.round(number) === 1 ? one : many}`;
const stepOf = (score) => Math.floor(score * 100 + 1e-9);
// Rounded down, so that a score never looks as if it met a threshold that it missed.
const twoPlaces = (score) => (stepOf(score) / 100).toFixed(2);

function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(share * 100)}%`;
}

// A notebook's frame has no storage; the page then simply forgets on reload.
function remember(name, value) {
  try {
    localStorage.setItem(`fuzzyspark:${name}`, JSON.stringify(value));
  } catch {}
}

function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(`fuzzyspark:${name}`));
  } catch {
    return null;
  }
}

const theme = document.documentElement.classList;
theme.toggle("dark", recall("dark") ?? matchMedia("(prefers-color-scheme: dark)").matches);
byId("theme").onclick = () => remember("dark", theme.toggle("dark"));
