// The chosen post: its view under the chosen method, and its text as the rationale and the other methods shade it.
let chosen = null;

async function unpack(post) {
  const bytes = Uint8Array.from(atob(post.pack.nextSibling.textContent), (character) => character.charCodeAt(0));
  const views = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  return views[post.place];
}

function heading(post, view) {
  const parts = [post.id];
  if (isLabelled(post)) parts.push(`true: ${namesOf(trueClasses(post))}`);
  if (post.groups.length) parts.push(`group: ${post.groups.join(", ")}`);
  if (view.threshold !== "") parts.push(`at the moved threshold: ${namesOf(post.now)} (${view.class}: p = ${post.probabilities[view.index].toFixed(3)})`);
  return parts.join(" · ");
}

function addBeside(title, html, selector) {
  const parsed = Object.assign(document.createElement("template"), { innerHTML: html });
  add($("beside"), "h4", title);
  $("beside").append(...parsed.content.querySelectorAll(selector));
}

async function show(post, view) {
  const mine = (chosen = {});
  $("post").hidden = !post;
  if (!post) return;
  $("post").setAttribute("aria-busy", "true");
  const views = await unpack(post);
  if (chosen !== mine) return;
  const classOf = (method) => (view.index in views.methods[method] ? view.index : post.explained);
  const viewBy = (method) => views.methods[method][classOf(method)];

  $("heading").textContent = heading(post, view);
  if (views.methods[view.method]) $("view").innerHTML = viewBy(view.method);
  else $("view").textContent = `${view.method} has no explanation of this post.`;
  $("beside").replaceChildren();
  if (views.before) addBeside(`Before, in ${run.comparedWith}`, views.before, ".idg-summary, .idg-text, .idg-text + .idg-note");
  if (views.rationale) addBeside("Rationale: the words that are marked in the data, in green", views.rationale, ".idg-text");
  for (const method of run.methods.filter((other) => other !== view.method && views.methods[other])) {
    const doubt = post.unconverged.includes(method) ? " (not converged)" : "";
    addBeside(`${method}${doubt}: orange for ${run.classes[classOf(method)]}`, viewBy(method), ".idg-text");
  }
  $("post").removeAttribute("aria-busy");
}

function openSentenceOf(word) {
  const sentences = [...$("view").querySelectorAll(".idg-sentence")].sort((a, b) => a.dataset.end - b.dataset.end);
  let place = [...$("view").querySelectorAll(".idg-word")].indexOf(word);
  for (const unseen of $("view").querySelectorAll(".idg-unseen")) {
    if (unseen.compareDocumentPosition(word) & Node.DOCUMENT_POSITION_FOLLOWING) place += Number(unseen.dataset.words);
  }
  const sentence = sentences.find((one) => place < one.dataset.end);
  if (!sentence) return;
  sentence.closest(".idg-others")?.setAttribute("open", "");
  sentence.querySelector("details")?.setAttribute("open", "");
  sentence.scrollIntoView({ block: "nearest" });
  sentence.querySelector("summary")?.focus({ focusVisible: true });
}
