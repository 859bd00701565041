// The controls change the address, and the page is drawn from the address.
const POSTS_A_PAGE = 100;
const CHARACTERS_LISTED = 200;
const DRIVERS = 10;
const controls = $("controls").elements;
let view = viewOf({});
let selected = [];
let drawnAddress = null;

// Typing, sliding and choosing a post leave no step for Back to undo.
function go(changes, isStep = true) {
  const next = viewOf({ ...view, post: "", ...changes });
  history[isStep ? "pushState" : "replaceState"](null, "", addressOf(next));
  draw(next);
}

function draw(next) {
  view = next;
  drawnAddress = addressOf(view);
  drawControls();
  decide(view);
  const candidates = population(view);
  selected = selection(candidates, view);
  drawTally(candidates);
  drawRankings();
  $("count").textContent = `${selected.length.toLocaleString("en")} of ${counted(posts.length, "post")}`;
  $("list").replaceChildren();
  const place = Math.max(selected.findIndex((post) => post.id === view.post), 0);
  listUpTo(place + POSTS_A_PAGE);
  mark(place);
  $("list").scrollTop = place && $("list").children[place].offsetTop - $("list").offsetTop;
}

function drawControls() {
  for (const control of controls) {
    const isBeingTyped = control === document.activeElement && control.name === "threshold";
    if (control.name && !isBeingTyped) control.value = view[control.name];
  }
  const hasOwnThreshold = run.activation === "sigmoid" || run.positive === view.index;
  const own = run.threshold === null ? 0.5 : hasOwnThreshold ? run.threshold : 1 - run.threshold;
  controls.threshold.placeholder = run.threshold === null && run.classes.length > 2 ? "top" : Number(own.toPrecision(6));
  $("slider").value = view.threshold || own;
  $("term").hidden = !view.term;
  $("term").textContent = `with “${spoken(view.term)}” ✕`;
  $("subject").textContent = view.class;
}

function drawTally(candidates) {
  if (!decides) return;
  const count = (test) => candidates.filter(test).length;
  const withRate = (part, whole, noun) => counted(part, noun) + (whole ? ` (${((100 * part) / whole).toFixed(1)}% of ${whole.toLocaleString("en")})` : "");
  const parts = [`${count((post) => post.now.includes(view.index)).toLocaleString("en")} of ${counted(candidates.length, "post")} flagged`];
  if (candidates.some((post) => view.index in post.truth)) {
    parts.push(withRate(count((post) => isFalsePositive(post, view.index)), count((post) => post.truth[view.index] === false), "false positive"));
    parts.push(withRate(count((post) => isFalseNegative(post, view.index)), count((post) => post.truth[view.index] === true), "false negative"));
  }
  $("tally").textContent = `${view.class}: ${parts.join(" · ")}`;
}

function drawRankings() {
  for (const [kind, ranked] of Object.entries(rankTerms(selected, view, DRIVERS))) {
    $(kind).replaceChildren();
    $(kind).parentNode.hidden = !ranked.length;
    for (const { term, posts: count, weight } of ranked) {
      const button = add($(kind), "button", "", "rank");
      add(button, "bdi", spoken(term));
      add(button, "span", count);
      add(button, "span", weight.toFixed(2));
      button.tabIndex = button.previousSibling ? -1 : 0;
      button.onclick = () => { go({ term }); $("list").firstChild.focus(); };
    }
  }
  $("uncounted").textContent = uncounted(selected, view);
}

function listUpTo(end) {
  for (let place = $("list").children.length; place < Math.min(end, selected.length); place++) {
    const post = selected[place];
    const button = add($("list"), "button");
    const decision = decides ? namesOf(post.now) : post.probabilities[view.index].toPrecision(3);
    if (isWrong(post)) add(button, "span", `✗ ${decision}`, "tag wrong");
    else add(button, "span", decision, "tag");
    add(button, "bdi", post.text.slice(0, CHARACTERS_LISTED));
    button.tabIndex = -1;
    button.onclick = () => choose(place);
  }
}

function choose(place) {
  view = { ...view, post: selected[place].id };
  drawnAddress = addressOf(view);
  history.replaceState(null, "", drawnAddress);
  listUpTo(place + POSTS_A_PAGE);
  mark(place);
}

function mark(place) {
  $("list").querySelector("[aria-current]")?.removeAttribute("aria-current");
  const button = $("list").children[place];
  button?.setAttribute("aria-current", "true");
  if (button) makeTabStop(button);
  show(selected[place], view);
}

// What a change of one control means for the others: the drivers of a miss are what speaks against the class.
function consequences(name, value) {
  if (name === "class") return { threshold: "", term: "" };
  if (name === "outcome") return { side: value === "false negatives" ? "against" : "for" };
  if (name !== "predicted" || view.outcome.startsWith("false")) return {};
  if (!value || value === view.class) return { side: "for" };
  const isOpposite = run.classes[run.opposites[view.index]] === value;
  return isOpposite || !withOutput.includes(value) || view.threshold || view.outcome ? { side: "against" } : { class: value, side: "for" };
}

function offer(name, values, titleOf = (value) => value) {
  for (const value of values) controls[name].add(new Option(titleOf(value), value));
  controls[name].parentNode.hidden = controls[name].length < 2;
}

function setUp() {
  offer("class", withOutput);
  offer("predicted", decides ? [...run.classes, ...(run.activation === "sigmoid" && run.withoutOutput === null ? ["-"] : [])] : [], (name) => (name === "-" ? "no class" : name));
  offer("true", posts.some(isLabelled) ? run.labelled.map((index) => run.classes[index]) : []);
  offer("group", groups);
  offer("only", CHOICES.only.filter((kind) => posts.some(KINDS[kind])), (kind) => `${kind} (${posts.filter(KINDS[kind]).length})`);
  offer("method", run.methods);
  controls.outcome.parentNode.hidden = $("legend").hidden = !posts.some(isLabelled);
  $("slider").closest("label").hidden = !decides;

  for (const control of [...controls].filter((one) => one.name)) {
    control.oninput = () => {
      const kept = control.name === "method" || control.name === "side" ? { post: view.post } : {};
      go({ [control.name]: control.value, ...consequences(control.name, control.value), ...kept }, control.tagName === "SELECT");
    };
  }
  controls.threshold.onblur = drawControls; // a number out of range does not stay
  $("controls").onsubmit = (event) => event.preventDefault();
  $("slider").oninput = () => go({ threshold: $("slider").value }, false);
  $("term").onclick = () => { go({ term: "" }); $("list").firstChild?.focus(); };
  $("reset").onclick = () => go(DEFAULTS);
  $("export").onclick = () => exportPosts(selected, view);
  $("view").onclick = ({ target }) => { if (target.matches(".idg-word")) openSentenceOf(target); };
  $("list").onscroll = ({ target }) => {
    if (target.scrollTop + 2 * target.clientHeight > target.scrollHeight) listUpTo(target.children.length + POSTS_A_PAGE);
  };
  moveByKeys($("list"), (button) => button.click());
  moveByKeys($("words"));
  moveByKeys($("phrases"));

  const goToSection = (id) => { $(id).scrollIntoView(); $(id).focus(); };
  for (const link of document.querySelectorAll("nav a")) {
    link.onclick = (event) => { event.preventDefault(); goToSection(link.hash.slice(1)); };
  }
  $("findings").onclick = ({ target }) => { if (target.matches("a")) goToSection("posts"); };
  for (const button of document.querySelectorAll("figure button")) {
    button.onclick = () => { $("enlarged").querySelector("img").src = button.firstChild.src; $("enlarged").showModal(); };
  }
  window.onhashchange = window.onpopstate = () => { if (addressOf(currentView()) !== drawnAddress) draw(currentView()); };
  window.onpageshow = drawControls; // a browser may have put old values back
}

setUp();
writeFindings();
draw(currentView());
