"use strict";
// Posts' text enters the page through textContent and title, or in a tree that the templates have escaped.
const $ = (id) => document.getElementById(id);
const { classes, labelled, positive, methods, shades } = JSON.parse($("run").textContent);
const posts = JSON.parse($("data").textContent);
const PAGE = 100, DRIVERS = 11;

const trueClasses = (post) => labelled.filter((index) => post.truth[index]);
const isFalsePositive = (post, index) => post.truth[index] === false && post.decided.includes(index);
const isFalseNegative = (post, index) => post.truth[index] === true && !post.decided.includes(index);
const isLabelled = (post) => Object.keys(post.truth).length > 0;
const isWrong = (post) => labelled.some((index) => isFalsePositive(post, index) || isFalseNegative(post, index));
const names = (indices) => indices.map((index) => classes[index]).join(", ") || "none";

const outcomes = {};
let matching = [];
let chosen = null;

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function offerOutcome(value, title, test) {
  outcomes[value] = test;
  $("outcome").add(new Option(title, value));
}

async function unpack(post) {
  const bytes = Uint8Array.from(atob(post.packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

function drawLines(post, pictures) {
  const lines = methods.filter((method) => pictures.lines[method]).map((method) => [method, pictures.lines[method]]);
  if (pictures.rationale) lines.unshift(["rationale", pictures.rationale]);
  $("methods").replaceChildren();
  for (const [name, shaded] of lines) {
    const row = add($("methods"), "tr");
    add(row, "td", name + (post.unconverged.includes(name) ? " (not converged)" : ""));
    const line = add(row, "td");
    shaded.forEach(([number, shade], index) => {
      const span = add(line, "span", pictures.words[index]);
      span.title = number;
      [span.style.background, span.style.color] = shades[shade];
      line.append(" ");
    });
  }
}

async function show(post, button) {
  chosen = post;
  $("list").querySelector("[aria-current]")?.removeAttribute("aria-current");
  button.setAttribute("aria-current", "true");
  $("text").textContent = post.text;
  $("post").setAttribute("aria-busy", "true");
  const pictures = await unpack(post);
  if (chosen !== post) return;
  const method = $("method").value;
  const headline = pictures.headlines[method] ?? `${method} has no explanation of this post`;
  $("heading").textContent = `${post.id} · ${headline}` + (isLabelled(post) ? ` · true: ${names(trueClasses(post))}` : "");
  $("tree").innerHTML = pictures.trees[method] ?? "";
  drawLines(post, pictures);
  $("post").removeAttribute("aria-busy");
}

function listMore() {
  const from = $("list").children.length;
  for (const post of matching.slice(from, from + PAGE)) {
    const button = add($("list"), "button");
    add(button, "span", post.score ?? names(post.decided), isWrong(post) ? "tag wrong" : "tag");
    button.append(post.text.slice(0, 200));
    button.onclick = () => show(post, button);
  }
}

// Each term comes with its share of its post's scores. This only adds them up over the posts that match.
function rankDrivers(method) {
  const totals = { words: new Map(), phrases: new Map() };
  for (const post of matching) {
    post.shares[method]?.forEach((share, index) => {
      const table = post.terms[index].length > 1 ? totals.phrases : totals.words;
      const text = post.terms[index].join(" ");
      const entry = table.get(text) ?? table.set(text, { text, weight: 0, posts: 0 }).get(text);
      entry.weight += share;
      entry.posts += entry.last !== post;
      entry.last = post;
    });
  }
  for (const [kind, table] of Object.entries(totals)) {
    $(kind).replaceChildren();
    const ranked = [...table.values()].filter((entry) => entry.weight > 0).sort((a, b) => b.weight - a.weight);
    for (const entry of ranked.slice(0, DRIVERS)) {
      const row = add($(kind), "tr");
      for (const cell of [entry.text, entry.posts, entry.weight.toFixed(2)]) add(row, "td", cell);
      row.onclick = () => { $("search").value = entry.text; refresh(); };
    }
  }
}

function hasClass(indices, field) {
  const value = $(field).value;
  if (value === "none") return indices.length === 0;
  return value === "" || indices.includes(Number(value));
}

function hasText(post, query) {
  post.haystack ??= [post.id, post.text, ...post.terms.map((words) => words.join(" "))].join("\n").toLowerCase();
  return post.haystack.includes(query);
}

function refresh() {
  const query = $("search").value.trim().toLowerCase();
  const outcome = outcomes[$("outcome").value];
  matching = posts.filter((post) => hasClass(post.decided, "predicted") && hasClass(trueClasses(post), "gold")
    && (!outcome || outcome(post)) && (!$("unconverged").checked || post.unconverged.length) && (!query || hasText(post, query)));
  $("count").textContent = `${matching.length} of ${posts.length} posts`;
  $("list").replaceChildren();
  listMore();
  $("post").hidden = !matching.length;
  $("list").firstChild?.click();
  rankDrivers($("method").value);
}

for (const index of positive === null ? labelled : [positive]) {
  const suffix = positive === null ? `: ${classes[index]}` : "";
  offerOutcome(`false positives${suffix}`, `false positives: ${classes[index]}`, (post) => isFalsePositive(post, index));
  offerOutcome(`false negatives${suffix}`, `false negatives: ${classes[index]}`, (post) => isFalseNegative(post, index));
}
offerOutcome("all errors", "all errors", isWrong);
offerOutcome("correct", "correct", (post) => isLabelled(post) && !isWrong(post));
for (const name of methods) $("method").add(new Option(name));
classes.forEach((name, index) => $("predicted").add(new Option(name, index)));
if (posts.some((post) => !post.decided.length)) $("predicted").add(new Option("none"));
for (const index of labelled) $("gold").add(new Option(classes[index], index));
for (const field of ["outcome", "gold"]) $(field).parentNode.hidden = !posts.some(isLabelled);
for (const field of ["search", "outcome", "predicted", "gold", "unconverged"]) $(field).oninput = refresh;
$("method").oninput = () => { $("list").querySelector("[aria-current]")?.click(); rankDrivers($("method").value); };
$("list").onscroll = ({ target }) => { if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) listMore(); };
refresh();
