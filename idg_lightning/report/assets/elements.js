// Posts' text enters the page through textContent, or in a view that the templates have escaped.
const $ = (id) => document.getElementById(id);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function makeTabStop(button) {
  button.parentNode.querySelector("[tabindex='0']")?.setAttribute("tabindex", -1);
  button.tabIndex = 0;
}

// A list of buttons takes one Tab, and the arrow keys move within it.
function moveByKeys(list, onMove = () => {}) {
  list.onkeydown = (event) => {
    const { nextSibling, previousSibling } = event.target;
    const next = { ArrowDown: nextSibling, ArrowUp: previousSibling, Home: list.firstChild, End: list.lastChild }[event.key];
    if (!next) return;
    event.preventDefault();
    makeTabStop(next);
    next.focus();
    onMove(next);
  };
}
