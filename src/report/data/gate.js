// A comparison: each case's interval against the threshold, and the table of verdicts.

const verdictOf = (pair) => pair.verdict ?? 'skipped';
const intervalText = ({ci}) => ci ? `${signedPercent(ci[0])} to ${signedPercent(ci[1])}` : '';

function intervalFigure(pairs, threshold, titleOf) {
  const ROW = 20;
  const names = pairs.map((pair) => fitted(titleOf(pair), 430, 12));
  const left = 20 + most(names.map((name) => textWidth(name, 12)));
  const chart =
      new Chart({title: 'Change in time, head against base', width: 1200, height: 86 + ROW * pairs.length, left});
  chart.top += 16;
  chart.right -= 150;
  // One wide interval must not squeeze the others, so it runs off the edge.
  const deltas = pairs.map(({delta}) => delta);
  const limit = 2 * Math.max(most(deltas.map(Math.abs)), 2 * threshold, 0.01);
  const ends = pairs.flatMap(({ci}) => ci ?? []).map((end) => Math.max(Math.min(end ?? limit, limit), -limit));
  const values = [...deltas, ...ends, -1.5 * threshold, 1.5 * threshold, 0];
  const tick = (share) => `${share > 0 ? '+' : ''}${Number((100 * share).toPrecision(6))}%`;
  chart.across(linearScale(least(values), most(values), tick), '← faster, slower →');
  const upright = (share, attributes) =>
      stroke([[chart.x(share), chart.top], [chart.x(share), chart.bottom]], 'var(--soft)', attributes);
  chart.add(
      svg('rect', {
        x: chart.x(-threshold),
        y: chart.top,
        width: chart.x(threshold) - chart.x(-threshold),
        height: chart.bottom - chart.top,
        fill: 'var(--soft)',
        'fill-opacity': 0.1
      }),
      upright(0), upright(threshold, {stroke: 'var(--bad)', 'stroke-dasharray': '4 3'}),
      label(
          chart.x(threshold), chart.top - 5, `threshold ${tick(threshold)}`,
          {'text-anchor': 'middle', fill: 'var(--bad)'}));
  pairs.forEach((pair, i) => {
    const [x, y] = [chart.x(pair.delta), chart.top + ROW * (i + 0.5)];
    const colour = `var(--${toneOf(pair.verdict)})`;
    const reach = [pair.ci?.[0] ?? -Infinity, pair.ci?.[1] ?? Infinity].map(chart.x);
    const [from, to] = reach.map((end) => Math.max(Math.min(end, chart.right), chart.left));
    chart.add(
        label(chart.left - 12, y + 4, names[i], {'text-anchor': 'end', fill: 'var(--ink)', 'font-size': 12}),
        stroke([[from, y], [to, y]], colour, {'stroke-width': 2}),
        reach[0] < from && stroke([[from + 6, y - 4], [from, y], [from + 6, y + 4]], colour),
        reach[1] > to && stroke([[to - 6, y - 4], [to, y], [to - 6, y + 4]], colour),
        svg('path', {d: markerPath(0, x, y), fill: colour, 'data-points': 1}),
        label(chart.right + 10, y + 4, `${signedPercent(pair.delta)} ${verdictOf(pair)}`, {fill: colour}));
    chart.spots.push(
        {x, y, tip: () => `${titleOf(pair)}\n${signedPercent(pair.delta)} (${intervalText(pair) || 'no interval'})`});
  });
  return chart.figure('A regression has its interval above zero and its estimate above the threshold.');
}

function gateSection(comparison, pairs) {
  const ROWS_IN_CHART = 40;
  const several = unique(pairs.map(({device}) => device)).length > 1;
  const titleOf = (pair) => pair.id + (several && pair.device ? ` on ${pair.device}` : '');
  const measured = pairs.filter(({delta}) => delta != null).sort((a, b) => b.blocks - a.blocks || b.delta - a.delta);
  const pages = Array.from(
      {length: Math.ceil(measured.length / ROWS_IN_CHART)},
      (_, i) => measured.slice(i * ROWS_IN_CHART, (i + 1) * ROWS_IN_CHART));
  const charts = html('div');
  const more = inSteps(charts, pages, 1, (page) => intervalFigure(page, comparison.threshold, titleOf));
  const retuned = ({delta, base, head}) => delta != null && base.variant !== head.variant &&
      `the best variant was ${base.variant || 'the only one'}, and is ${head.variant || 'the only one'}`;
  const remarks = (pair) => [pair.reason, retuned(pair), ...pair.notes].filter(Boolean).join('\n');
  const columns = [
    idColumn('case', titleOf),
    {
      name: 'verdict',
      kind: 'word',
      value: verdictOf,
      cell: (pair) => [badge(verdictOf(pair)), pair.blocks && ' blocks']
    },
    numberColumn('base µs', (pair) => pair.base.time_us),
    numberColumn('head µs', (pair) => pair.head.time_us),
    numberColumn('change', (pair) => pair.delta, signedPercent),
    {name: 'interval', kind: 'number', value: (pair) => pair.ci?.[0], cell: intervalText},
    numberColumn('trials', (pair) => pair.trials || null, String),
    {
      name: 'remarks',
      kind: 'prose',
      value: (pair) => remarks(pair) || null,
      cell: (pair) => remarks(pair) && html('pre', {}, remarks(pair))
    },
  ];
  return section(
      'gate', `${comparison.head} against ${comparison.base}`,
      comparison.warnings.map((text) => html('p', {class: 'doubt'}, text)), charts, more,
      pairs.length > 0 && sortableTable('gate', columns, [...pairs].sort((a, b) => b.blocks - a.blocks)));
}
