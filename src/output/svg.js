// Zoom and search for symtop's flame graph, which is drawn anew from the tables that svg.c writes.
// Names reach the page through textContent alone.
'use strict';

const SVG = 'http://www.w3.org/2000/svg', HTML = 'http://www.w3.org/1999/xhtml';
const THINNEST = 0.5; // pixels

const page = document.documentElement;
const [graph, header, controls, statusLine, labelTable, boxTable] =
  ['graph', 'header', 'controls', 'status', 'labels', 'boxes'].map(id => page.getElementById(id));
const rowHeight = Number(boxTable.dataset.row), whole = Number(boxTable.dataset.whole);
const headerHeight = header.firstElementChild.height.baseVal.value;
const legend = statusLine.textContent;
const characterWidth = statusLine.getComputedTextLength() / legend.length || 7.3;

const linesOf = table => table.textContent.split('\n').slice(0, -1);
const percent = period => `${(100 * period / whole).toFixed(2)}%`;

const labels = linesOf(labelTable).map(line => {
  const [colour, period, object, name] = line.split('\t');
  return { colour: `#${colour}`, period: Number(period), object, name, matches: false };
});

// The boxes below one are those that follow it, up to its `end`.
function readBoxes() {
  const path = [];

  return linesOf(boxTable).map((line, index, all) => {
    const [depth, label, samples, period = samples, gap = 0] = line.split(' ').map(Number);
    const parent = path[depth - 1], left = parent ? parent.next + gap : 0;
    const box = { index, depth, label: labels[label], samples, period, parent, left, next: left,
                  end: all.length };

    if (parent)
      parent.next = left + period;
    for (const ended of path.splice(depth, Infinity, box))
      ended.end = index;
    return box;
  });
}

const boxes = readBoxes(), boxOf = new WeakMap();
let zoomed = boxes[0];

function add(parent, tag, attributes, text = '', namespace = SVG) {
  const element = document.createElementNS(namespace, tag);

  for (const name in attributes)
    element.setAttribute(name, attributes[name]);
  element.textContent = text;
  return parent.appendChild(element);
}

const field = add(add(controls, 'foreignObject', { y: -15, width: 250, height: 24 }), 'input', {
  id: 'search', placeholder: 'Search (Ctrl-F)', 'aria-label': 'Search', spellcheck: false,
  style: 'display: block; box-sizing: border-box; width: 100%; height: 22px; font: inherit',
}, '', HTML);
const reset = add(controls, 'text', { id: 'reset', x: 262 }, 'Reset zoom');
const found = add(controls, 'text', { id: 'found', x: 352 });

function cut(text, pixels) {
  let columns = Math.floor(pixels / characterWidth), kept = '', fitting = '';

  for (const character of text) {
    columns -= character >= '\u2e80' ? 2 : 1;
    if (columns < 0)
      return `${fitting}…`;
    kept += character;
    if (columns > 0)
      fitting = kept;
  }
  return text;
}

function describe({ label, samples, period }, pixels = Infinity) {
  const rest = `${label.object && ` in ${label.object}`}: ` +
    `${samples} ${boxTable.dataset.unit}${samples === 1 ? '' : 's'}, ${percent(period)}`;

  return cut(label.name, pixels - rest.length * characterWidth) + rest;
}

// `left` and `width` are fractions of the page.
function drawBox(parent, box, left, width, pageWidth) {
  const element = add(parent, 'svg', {
    x: `${100 * left}%`, y: box.depth * rowHeight, width: `${100 * width}%`, height: rowHeight,
    class: `${box.depth < zoomed.depth ? 'above' : ''} ${box.label.matches ? 'match' : ''}`,
  });
  const room = width * pageWidth - 6;

  add(element, 'title', {}, describe(box));
  add(element, 'rect', { width: '100%', height: rowHeight, fill: box.label.colour });
  if (room >= 3 * characterWidth)
    add(element, 'text', { x: 3, y: 13 }, cut(box.label.name, room));
  boxOf.set(element, box);
}

function draw() {
  const drawn = document.createDocumentFragment(), pageWidth = page.getBoundingClientRect().width;
  let deepest = 0;

  for (let box = zoomed.parent; box; box = box.parent)
    drawBox(drawn, box, 0, 1, pageWidth);
  for (let index = zoomed.index; index < zoomed.end;) {
    const box = boxes[index], width = box.period / zoomed.period;

    if (width * pageWidth < THINNEST) {
      index = box.end;
      continue;
    }
    drawBox(drawn, box, (box.left - zoomed.left) / zoomed.period, width, pageWidth);
    deepest = Math.max(deepest, box.depth);
    index++;
  }
  graph.replaceChildren(drawn);
  page.setAttribute('height', headerHeight + (deepest + 2) * rowHeight);
  reset.style.visibility = zoomed.parent ? 'visible' : 'hidden';
}

function zoom(box) {
  zoomed = box;
  draw();
}

function search() {
  const wanted = field.value.toLowerCase();
  let period = 0;

  for (const label of labels)
    label.matches = wanted !== '' && label !== boxes[0].label &&
      label.name.toLowerCase().includes(wanted);
  for (let index = 0; index < boxes.length;) {
    const box = boxes[index];

    period += box.label.matches ? box.period : 0;
    index = box.label.matches ? box.end : index + 1;
  }
  // A label's own total also has the boxes that were left out of the file.
  for (const label of labels)
    period = Math.max(period, label.matches ? label.period : 0);
  found.textContent =
    wanted && `Matched: ${boxTable.dataset.partial && 'at least '}${percent(period)}`;
  draw();
}

const boxAt = event => boxOf.get(event.target.closest('svg'));

graph.addEventListener('click', event => zoom(boxAt(event)));
graph.addEventListener('mouseover', event => {
  statusLine.textContent = describe(boxAt(event), page.getBoundingClientRect().width - 12);
});
graph.addEventListener('mouseleave', () => { statusLine.textContent = legend; });
reset.addEventListener('click', () => zoom(boxes[0]));
field.addEventListener('input', search);
addEventListener('resize', draw);
addEventListener('scroll', () => header.setAttribute('transform', `translate(0 ${scrollY})`));
addEventListener('keydown', event => {
  if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === 'f') {
    event.preventDefault();
    field.focus({ preventScroll: true });
    field.select();
  } else if (event.key === 'Escape' && field.value) {
    field.value = '';
    search();
  } else if (event.key === 'Escape') {
    zoom(boxes[0]);
  }
});
page.classList.add('live');
// A browser may have kept the field's text over a reload.
search();
