// As spreadsheet.py: a leading apostrophe keeps a spreadsheet from running a text as a formula.
function csvCell(value) {
  if (typeof value === "number") return value;
  const inert = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return `"${inert.replaceAll('"', '""')}"`;
}

function exportPosts(selected, view) {
  const names = (indices) => indices.map((index) => run.classes[index]).join(" | ");
  const scores = run.classes.map((name) => `${decides ? "p" : "score"}(${name})`);
  const rows = [["id", "text", "group", "true", "predicted", "explained", "highlights", "cut", ...scores]];
  for (const post of selected) {
    const byClass = post.highlights[view.method];
    const index = byClass && view.index in byClass ? view.index : post.explained;
    const explained = byClass ? [run.classes[index], byClass[index]] : ["", ""];
    const decision = [names(trueClasses(post)), names(post.now)];
    rows.push([post.id, post.text, post.groups.join(" | "), ...decision, ...explained, Number(post.cut), ...post.probabilities]);
  }
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "posts.csv" }).click();
}
