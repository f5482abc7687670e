// Charts as SVG. Each holds its own title and legend, so that it is complete when it is saved.

const colourOf = (index) => `var(--s${index % 8})`;
const MOST_SERIES = 24;

// Colours and shapes repeat at different periods, so no two of the first 40 series look alike.
function markerPath(index, x, y, size = 4) {
  const outlines = [
    null,
    [[-0.85, -0.85], [0.85, -0.85], [0.85, 0.85], [-0.85, 0.85]],
    [[0, -1.2], [1.15, 0.9], [-1.15, 0.9]],
    [[0, -1.25], [1.25, 0], [0, 1.25], [-1.25, 0]],
    [[0, 1.2], [1.15, -0.9], [-1.15, -0.9]],
  ];
  const outline = outlines[index % outlines.length];
  const at = (dx, dy) => `${(x + dx * size).toFixed(1)} ${(y + dy * size).toFixed(1)}`;
  if (outline) return `M${outline.map(([dx, dy]) => at(dx, dy)).join('L')}Z`;
  return `M${at(-1, 0)}a${size} ${size} 0 1 0 ${2 * size} 0a${size} ${size} 0 1 0 ${- 2 * size} 0`;
}

const FONT = 'system-ui, sans-serif';
const ruler = document.createElement('canvas').getContext('2d');

function textWidth(text, size = 11, weight = 400) {
  ruler.font = `${weight} ${size}px ${FONT}`;
  return ruler.measureText(text).width;
}

// The text, cut to this width. `font` is textWidth's.
function fitted(text, width, ...font) {
  let length = Math.min(text.length, 200);
  while (length > 1 && textWidth(cut(text, length), ...font) > width) --length;
  return cut(text, length);
}

function label(x, y, text, attributes = {}) {
  return svg('text', {x, y, 'font-size': 11, fill: 'var(--soft)', ...attributes}, text);
}

function stroke(points, colour, attributes = {}) {
  const d = `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join('L')}`;
  return svg('path', {d, fill: 'none', stroke: colour, ...attributes});
}

function tickText(value) {
  const power = Math.abs(value) >= 1e4 ? Math.min(Math.floor(Math.log10(Math.abs(value)) / 3), 5) : 0;
  return Number((value / 1000 ** power).toPrecision(6)) + ['', 'k', 'M', 'G', 'T', 'P'][power];
}

// A scale maps a value to a share of its axis, and has ticks: pairs of a value and its text.
function linearScale(low, high, textOf = tickText) {
  const span = high - low > 1e-6 * Math.abs(high) ? high - low : Math.abs(high) / 10 || 1;
  const unit = 10 ** Math.floor(Math.log10(span / 5));
  const step = unit * ([1, 2, 5].find((factor) => span / (unit * factor) <= 7) ?? 10);
  const first = Math.floor(low / step);
  const steps = Math.max(Math.ceil(high / step) - first, 1);
  const ticks = Array.from({length: steps + 1}, (_, i) => (first + i) * step).map((value) => [value, textOf(value)]);
  return {share: (value) => (value / step - first) / steps, ticks};
}

function logScale(low, high) {
  const [from, to] = [Math.log10(low) - 0.15, Math.log10(high) + 0.15];
  const ticks = [];
  for (let power = Math.floor(from); power <= to; power += Math.ceil((to - from) / 8)) {
    for (const factor of to - from < 2.5 ? [1, 2, 5] : [1]) ticks.push(factor * 10 ** power);
  }
  const share = (value) => (Math.log10(value) - from) / (to - from);
  const inside = ticks.filter((value) => share(value) >= 0 && share(value) <= 1);
  return {share, ticks: inside.map((value) => [value, tickText(value)]), low: 10 ** from, high: 10 ** to};
}

// The scale with ticks at these values alone, less those whose texts would touch.
function withTicks(scale, ticks) {
  const [ACROSS, GAP] = [526, 12];  // in a chart of the usual width
  let free = -Infinity;
  const fits = ([value, text]) => {
    const half = (textWidth(text) + GAP) / 2 / ACROSS;
    if (scale.share(value) - half < free) return false;
    free = scale.share(value) + half;
    return true;
  };
  return {...scale, ticks: ticks.filter(fits)};
}

function saveChart(root, title) {
  const copy = root.cloneNode(true);
  const theme = getComputedStyle(document.documentElement);
  for (const node of copy.querySelectorAll('*')) {
    for (const paint of ['fill', 'stroke']) {
      const variable = node.getAttribute(paint)?.match(/^var\((.*)\)$/);
      if (variable) node.setAttribute(paint, theme.getPropertyValue(variable[1]).trim());
    }
  }
  const href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(copy)], {type: 'image/svg+xml'}));
  html('a', {href, download: `${title.replace(/[^\p{L}\p{N}]+/gu, '-').slice(0, 80)}.svg`}).click();
}

function showTip(event, text) {
  const tip = document.getElementById('tip');
  tip.hidden = !text;
  tip.textContent = text ?? '';
  tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight)}px`;
}

class Chart {
  constructor({title, width = 600, height = 330, left = 58}) {
    Object.assign(this, {title, width, height, left, right: width - 16, top: 30, bottom: height - 40});
    this.root =
        svg('svg', {role: 'img', 'aria-label': title, 'font-family': FONT},
            svg('rect', {width: '100%', height: '100%', fill: 'var(--card)'}),
            label(2, 15, fitted(title, width - 8, 13, 600), {'font-size': 13, 'font-weight': 600, fill: 'var(--ink)'}));
    this.spots = [];
  }

  add(...nodes) {
    fill(this.root, {}, nodes);
  }

  across(scale, name) {
    this.x = (value) => this.left + scale.share(value) * (this.right - this.left);
    for (const [value, text] of scale.ticks) {
      const x = this.x(value);
      this.add(
          stroke([[x, this.top], [x, this.bottom]], 'var(--rule)'),
          label(x, this.bottom + 15, text, {'text-anchor': 'middle'}));
    }
    const text = fitted(name, this.right - this.left);
    this.add(label((this.left + this.right) / 2, this.bottom + 32, text, {'text-anchor': 'middle'}));
  }

  up(scale, name) {
    if (name === 'GFLOP/s' && scale.ticks.some(([value]) => value >= 1e4))
      return this.up({...scale, ticks: scale.ticks.map(([value]) => [value, tickText(value / 1000)])}, 'TFLOP/s');
    this.y = (value) => this.bottom - scale.share(value) * (this.bottom - this.top);
    for (const [value, text] of scale.ticks) {
      const y = this.y(value);
      this.add(
          stroke([[this.left, y], [this.right, y]], 'var(--rule)'),
          label(this.left - 6, y + 4, text, {'text-anchor': 'end'}));
    }
    this.add(label(-(this.top + this.bottom) / 2, 11, name, {'text-anchor': 'middle', transform: 'rotate(-90)'}));
  }

  line(points, colour, attributes) {
    this.add(stroke(points.map(([x, y]) => [this.x(x), this.y(y)]), colour, attributes));
  }

  // Each point has x, y and tip(). A series is one path, so ten thousand points cost a few elements.
  points(index, points, size = 4) {
    const spots = points.map((point) => ({...point, x: this.x(point.x), y: this.y(point.y)}));
    const d = spots.map(({x, y}) => markerPath(index, x, y, size)).join('');
    this.add(svg('path', {d, fill: colourOf(index), 'fill-opacity': 0.85, 'data-points': spots.length}));
    this.spots = this.spots.concat(spots);
  }

  // `swatch(index, x, y)` draws what a name stands for.
  legend(names, swatch = (index, x, y) => svg('path', {d: markerPath(index, x, y), fill: colourOf(index)})) {
    let x = this.width;
    names.forEach((name, index) => {
      const text = fitted(name, 280);
      const width = 28 + textWidth(text);
      if (x + width > this.width) [x, this.height] = [10, this.height + 17];
      this.add(swatch(index, x, this.height - 9), label(x + 9, this.height - 5, text, {fill: 'var(--ink)'}));
      x += width;
    });
  }

  spotAt(event) {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.root.getScreenCTM().inverse());
    const distance = (spot) => Math.hypot(spot.x - at.x, spot.y - at.y);
    const nearest = this.spots.length > 0 && best(this.spots, (spot) => -distance(spot));
    return nearest && distance(nearest) < 18 ? nearest : null;
  }

  figure(...caption) {
    fill(
        this.root, {
          viewBox: `0 0 ${this.width} ${this.height}`,
          onpointermove: (event) => showTip(event, this.spotAt(event)?.tip()),
          onpointerleave: (event) => showTip(event, null),
        },
        []);
    const save = html('button', {onclick: () => saveChart(this.root, this.title)}, 'Save SVG');
    return html('figure', {}, this.root, html('figcaption', {}, ...caption, save));
  }
}
