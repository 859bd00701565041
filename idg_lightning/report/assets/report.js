"use strict";
// Posts' text enters the page through textContent and title only, never as markup.
const $ = (id) => document.getElementById(id);
const { classes, methods, shades, posts } = JSON.parse($("data").textContent);
const PAGE = 100, DRIVERS = 11, LONGEST_PHRASE = 4;
const isWrong = (post) => post.gold !== null && post.gold !== post.predicted;
// The first class is the harmless or negative one.
const outcomes = {
  "false positives": (post) => isWrong(post) && post.gold === 0,
  "false negatives": (post) => isWrong(post) && post.predicted === 0,
  "all errors": isWrong,
  correct: (post) => post.gold === post.predicted,
};
let matching = [];

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

const signed = (number) => (number > 0 ? "+" : "") + number.toFixed(2);
const largest = (numbers) => numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0) || 1;

function paint(element, share) {
  const middle = (shades.length - 1) / 2;
  const shade = shades[middle + Math.round(Math.sign(share) * Math.sqrt(Math.abs(share)) * middle)];
  [element.style.background, element.style.color] = shade;
}

function drawTree(post, method) {
  const tree = $("tree"), depth = post.nodes[0][3], scores = post.scores[method] ?? [], scale = largest(scores);
  tree.replaceChildren();
  scores.forEach((score, node) => {
    const [start, end, bottom, top] = post.nodes[node];
    const interaction = bottom ? post.interactions[method]?.[node] : undefined;
    const extra = interaction === undefined ? "" : ` Δ${signed(interaction)}`;
    const cell = add(tree, "div", signed(score) + extra, "idg-cell");
    cell.title = `${post.words.slice(start, end).join(" ")}\nscore ${score}` + (extra && `, beyond its parts ${interaction}`);
    cell.style.gridArea = [depth - top + 1, start + 1, depth - bottom + 1, end + 1].join("/");
    paint(cell, score / scale);
  });
  post.words.forEach((word, index) => {
    add(tree, "div", word, "idg-word").style.gridArea = `${depth + 1}/${index + 1}`;
  });
}

function drawMethods(post) {
  const lines = methods.filter((method) => post.scores[method]).map((method) => [method, post.wordScores[method]]);
  if (post.rationale) lines.unshift(["rationale", post.rationale]);
  $("methods").replaceChildren();
  for (const [name, scores] of lines) {
    const row = add($("methods"), "tr"), scale = largest(scores);
    add(row, "td", name + (post.unconverged.includes(name) ? " (not converged)" : ""));
    const line = add(row, "td");
    post.words.forEach((word, index) => {
      const span = add(line, "span", word);
      span.title = scores[index];
      paint(span, scores[index] / scale);
      line.append(" ");
    });
  }
}

function show(post, button) {
  $("list").querySelector("[aria-current]")?.removeAttribute("aria-current");
  button.setAttribute("aria-current", "true");
  const truth = post.gold === null ? "" : ` · true class ${classes[post.gold]}`;
  $("heading").textContent = `${post.id} · ${post.explained}, p = ${post.probability.toFixed(3)}${truth} · ${$("method").value}`;
  $("text").textContent = post.text;
  $("unseen").textContent = post.unseen;
  drawTree(post, $("method").value);
  drawMethods(post);
}

function listMore() {
  const from = $("list").children.length;
  for (const post of matching.slice(from, from + PAGE)) {
    const button = add($("list"), "button");
    add(button, "span", classes[post.predicted], isWrong(post) ? "tag wrong" : "tag");
    button.append(post.text.slice(0, 200));
    button.onclick = () => show(post, button);
  }
}

function rankDrivers(method) {
  const totals = { words: new Map(), phrases: new Map() };
  for (const post of matching.filter((post) => post.scores[method])) {
    const mass = post.wordScores[method].reduce((sum, score) => sum + Math.abs(score), 0) || 1;
    post.nodes.forEach(([start, end], node) => {
      if (end - start > LONGEST_PHRASE) return;
      const table = end - start > 1 ? totals.phrases : totals.words;
      const text = post.words.slice(start, end).join(" ").toLowerCase();
      const entry = table.get(text) ?? table.set(text, { text, weight: 0, posts: 0 }).get(text);
      entry.weight += (end - start > 1 ? post.scores[method][node] : post.wordScores[method][start]) / mass;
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

function refresh() {
  const query = $("search").value.trim().toLowerCase(), outcome = outcomes[$("outcome").value];
  const chosen = (post, field) => $(field).value === "" || post[field] === Number($(field).value);
  const found = (post) => (post.haystack ??= [post.id, post.text, post.words.join(" ")].join("\n").toLowerCase()).includes(query);
  matching = posts.filter((post) => chosen(post, "predicted") && chosen(post, "gold") && (!outcome || outcome(post))
    && (!$("unconverged").checked || post.unconverged.length) && (!query || found(post)));
  $("count").textContent = `${matching.length} of ${posts.length} posts`;
  $("list").replaceChildren();
  listMore();
  $("post").hidden = !matching.length;
  $("list").firstChild?.click();
  rankDrivers($("method").value);
}

for (const name of Object.keys(outcomes)) $("outcome").add(new Option(name));
for (const name of methods) $("method").add(new Option(name));
for (const field of ["predicted", "gold"]) classes.forEach((name, index) => $(field).add(new Option(name, index)));
for (const field of ["outcome", "gold"]) $(field).parentNode.hidden = posts.every((post) => post.gold === null);
for (const field of ["search", "outcome", "predicted", "gold", "unconverged"]) $(field).oninput = refresh;
$("method").oninput = () => { $("list").querySelector("[aria-current]")?.click(); rankDrivers($("method").value); };
$("list").onscroll = ({ target }) => { if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) listMore(); };
refresh();
