// Builds elements and formats figures. A string only ever becomes a text node or an attribute's value, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) {
      node.addEventListener(name.slice(2), value);
    } else if (value != null && value !== false) {
      node.setAttribute(name, value);
    }
  }
  for (const child of children.flat(3)) {
    if (child != null && child !== false && child !== '') node.append(child);
  }
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const unique = (values) => [...new Set(values)];
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const most = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const best = (items, score) => items.reduce((a, b) => score(b) > score(a) ? b : a);
const countOf = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;
const cut = (text, length) => text.length > length ? [...text].slice(0, length - 1).join('') + '…' : text;
const collator = new Intl.Collator('en', {numeric: true});

// Four significant digits, as in the terminal.
function digits(value) {
  if (value == null) return '';
  if (value <= 0 || value >= 1e15) return String(Number(value.toPrecision(4)));
  return value.toFixed(Math.min(Math.max(3 - Math.floor(Math.log10(value * 1.00005)), 0), 5));
}

const roofText = (unit, gflops) => `${unit.replaceAll('_', ' ')} ` +
    (gflops < 1000 ? `${digits(gflops)} GFLOP/s` : `${digits(gflops / 1000)} TFLOP/s`);

const percent = (share) => share == null ? '' : `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
const signedPercent = (share) => share == null ? '∞' : `${share < 0 ? '' : '+'}${(100 * share).toFixed(2)}%`;
const ratio = (value) => value == null ? '' : `${value.toFixed(value < 0.1 ? 3 : value < 100 ? 2 : 0)}×`;

function humanBytes(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}

const TONES = new Map(Object
                          .entries({
                            good: 'ok IMPROVEMENT',
                            bad: 'wrong crashed error CORRECTNESS MISSING WEAKENED REGRESSION',
                            doubt: 'unverified NUMERICS NOISY',
                          })
                          .flatMap(([tone, words]) => words.split(' ').map((word) => [word, tone])));
const toneOf = (word) => TONES.get(word) ?? 'soft';
const badge = (word, text = word) => html('span', {class: toneOf(word)}, text);
const remark = (text) => text && html('p', {class: 'soft'}, text);

// Pairs of a name and a text, without those that have none.
function facts(pairs) {
  return html(
      'dl', {}, pairs.filter(([, text]) => text).map(([name, text]) => [html('dt', {}, name), html('dd', {}, text)]));
}

function section(id, title, ...children) {
  return html('section', {id}, html('h2', {}, title), ...children);
}

function chooser(label, options, chosen, onChoice) {
  return html(
      'select', {'aria-label': label, onchange: (event) => onChoice(event.target.selectedIndex)},
      options.map((text, i) => html('option', {selected: i === chosen && ''}, text)));
}

// Draws `step` of the items into `parent` at first, and more on request, so that the page opens at once whatever its
// size.
function inSteps(parent, items, step, draw) {
  const note = html('p', {class: 'more soft'});
  let shown = 0;
  const showMore = (count) => {
    fill(parent, {}, items.slice(shown, shown += count).map(draw));
    note.hidden = shown >= items.length;
    note.replaceChildren(
        `The first ${shown} of ${items.length} are shown. `,
        html('button', {onclick: () => showMore(shown)}, 'Show more'));
  };
  showMore(step);
  // Paper has no button, so it gets ten steps.
  note.expand = () => showMore(Math.max(10 * step - shown, 0));
  return note;
}

function cards(items, step, draw) {
  const grid = html('div', {class: 'grid'});
  return [grid, inSteps(grid, items, step, draw)];
}
