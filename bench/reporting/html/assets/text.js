// Making elements. Users' words only ever become text nodes and attribute values, never markup.

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children.flat().filter(child => child !== null));
  return made;
}

function fill(container, ...children) {
  container.replaceChildren(...children.flat().filter(child => child !== null));
  spellMissing(container);
}

// A drop-down list of [value, text] pairs, with its label.
function chooser(label, choices, onChange) {
  const options = choices.map(([value, text]) => element("option", { value }, text));
  const select = element("select", { "aria-label": label }, options);
  select.addEventListener("change", () => onChange(select.value));
  return element("label", {}, label, select);
}

function button(text, onClick, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, text);
  made.addEventListener("click", onClick);
  return made;
}

const unpackedSoFar = new Map();

// What `_packed` in listing.py was given.
function unpacked(packed) {
  if (!unpackedSoFar.has(packed)) {
    const bytes = Uint8Array.from(atob(packed), character => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    unpackedSoFar.set(packed, new Response(stream).json());
  }
  return unpackedSoFar.get(packed);
}

const BEYOND_LATIN = /[^\u0000-\u024f]/gu;
const NO_CHARACTER = "\u{10fffd}";
const sketchpad = element("canvas", { width: 24, height: 24 }).getContext("2d", { willReadFrequently: true });
const sketches = new Map();

function sketchOf(character) {
  if (!sketches.has(character)) {
    sketchpad.clearRect(0, 0, 24, 24);
    sketchpad.font = "16px system-ui, sans-serif";
    sketchpad.fillText(character, 2, 18);
    sketches.set(character, sketchpad.getImageData(0, 0, 24, 24).data.join());
  }
  return sketches.get(character);
}

function spelled(character) {
  // A browser that hides its canvas from pages gives the same sketch for everything.
  if (sketchOf(character) !== sketchOf(NO_CHARACTER) || sketchOf("a") === sketchOf(NO_CHARACTER)) return character;
  document.getElementById("no-font").hidden = false;
  return `[U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}]`;
}

// Without a font, all Chinese labels would be the same row of boxes. Commands stay as they are, to be copied.
function spellMissing(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    if (node.parentNode.matches("script, code")) continue;
    const text = node.data.replace(BEYOND_LATIN, spelled);
    if (text !== node.data) node.data = text;
  }
}
