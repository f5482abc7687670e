// The table of a run's cases, each one's samples, and the failures.

function clockText({clocks}) {
  if (!clocks?.core_mhz && !clocks?.throttling) return 'The driver does not report its clock.';
  const speeds =
      [clocks.core_mhz && `core ${clocks.core_mhz} MHz`, clocks.memory_mhz && `memory ${clocks.memory_mhz} MHz`];
  const throttling = clocks.throttling &&
      (clocks.throttling.length > 0 ? `throttled: ${clocks.throttling.join(', ')}` : 'not throttled');
  return `As sampling ended: ${[...speeds, throttling].filter(Boolean).join(', ')}`;
}

function samplesFigure(c) {
  const {median, ci} = c.time_us;
  const chart = new Chart({title: `Samples of ${c.id}`, height: 260});
  const times = c.samples_us.concat(ci);
  chart.top += 14;
  chart.add(label(2, 32, clockText(c), c.clocks?.throttling?.length > 0 ? {fill: 'var(--doubt)'} : {}));
  chart.across(linearScale(0, Math.max(c.sample_count, 5)), 'sample, in the order taken');
  chart.up(linearScale(least(times), most(times)), 'µs');
  const height = chart.y(ci[0]) - chart.y(ci[1]);
  chart.add(
      svg('rect', {
        x: chart.left,
        y: chart.y(ci[1]),
        width: chart.right - chart.left,
        height: Math.max(height, 0),
        fill: 'var(--s0)',
        'fill-opacity': 0.15
      }),
      stroke([[chart.left, chart.y(median)], [chart.right, chart.y(median)]], 'var(--ink)'));
  chart.points(0, c.samples_us.map((y, i) => ({x: 1 + i * c.sample_step, y, tip: () => `${digits(y)} µs`})), 2.5);
  return chart.figure(
      'The line is the median, and the band its 95% interval.',
      c.sample_step > 1 && ` One sample in ${c.sample_step} is drawn.`);
}

// Its height spans a tenth of the median at least, so that a steady case looks steady.
function sparkline(c) {
  const [width, height] = [72, 16];
  const samples = c.samples_us;
  if (samples.length < 2) return '';
  const low = Math.min(least(samples), 0.95 * c.time_us.median);
  const span = Math.max(most(samples), 1.05 * c.time_us.median) - low || 1;
  const points =
      samples.map((time, i) => [i * width / (samples.length - 1), 1 + (height - 2) * (1 - (time - low) / span)]);
  return svg(
      'svg', {width, height, role: 'img', 'aria-label': countOf(c.sample_count, 'sample')},
      stroke(points, 'var(--s0)'));
}

const MARKS = new Map([
  ['.', ['right', 'var(--rule)']],
  ['w', ['wrong', 'var(--bad)']],
  ['u', ['never written', 'var(--s0)']],
  ['n', ['NaN or infinite', 'var(--s6)']],
  ['z', ['zero', 'var(--s4)']],
]);

function wrongMapFigure({tensor, shape, cell, cells}) {
  const columns = shape.at(-1) ?? 1;
  const rows = shape.slice(0, -1).reduce((a, b) => a * b, 1);
  const chart =
      new Chart({title: `Where ${tensor}[${shape.join(', ')}] is wrong`, height: cells.length > 1 ? 270 : 110});
  const across = most(cells.map((line) => line.length));
  // Cells are all drawn alike, so a short last one stays visible.
  const scale = (count, size, extent) => ({
    share: (index) => (Math.floor(index / size) + 0.5) / count,
    ticks: unique([0, Math.floor((extent - 1) / 2), extent - 1]).map((index) => [index, String(index)]),
  });
  const down = scale(cells.length, cell[0], rows);
  chart.across(scale(across, cell[1], columns), shape.length > 1 ? 'column' : 'element');
  if (shape.length > 1)
    chart.up({...down, share: (index) => 1 - down.share(index)}, shape.length > 2 ? 'row, over all slices' : 'row');
  const [width, height] = [(chart.right - chart.left) / across, (chart.bottom - chart.top) / cells.length];
  const runs = cells.flatMap((line, row) => [...line.matchAll(/(.)\1*/g)].map((run) => ({row, run})));
  chart.add(
      svg('rect',
          {x: chart.left, y: chart.top, width: width * across, height: height * cells.length, fill: 'var(--rule)'}));
  for (const [mark, members] of groupBy(runs, ({run}) => run[1])) {
    const d = members.map(
        ({row, run}) => `M${chart.left + run.index * width} ${chart.top + row * height}h${run[0].length * width}v${
            height}h${- run[0].length * width}Z`);
    const colour = MARKS.get(mark.toLowerCase())?.[1];
    chart.add(svg('path', {d: d.join(''), fill: colour, 'fill-opacity': mark === mark.toUpperCase() ? 1 : 0.55}));
  }
  const present =
      [...MARKS].filter(([mark]) => runs.some(({run}) => run[1].toLowerCase() === mark)).map(([, look]) => look);
  chart.legend(
      present.map(([name]) => name), (i, x, y) => svg('path', {d: markerPath(1, x, y, 5), fill: present[i][1]}));
  const size = shape.length > 1 ? `${cell[0]} × ${cell[1]}` : cell[1];
  return chart.figure(
      cell[0] * cell[1] > 1 && `A cell covers ${size} elements, and is pale if only some of them are wrong.`);
}

function methodText({method}) {
  if (!method?.timer) return '';
  const regime = method.cache === 'cold' ? `cold cache, by ${method.cold_by}` : `${method.cache} cache`;
  return `${method.timer}, ${regime}${method.sustained_s > 0 ? `, sustained for ${method.sustained_s} s` : ''}`;
}

const precisionText = (c) => c.tolerance ?
    `a user-set tolerance: rtol ${c.tolerance.rtol}, atol ${c.tolerance.atol}` :
    `${c.precision}, accumulating in ${c.accumulate}${c.rounding ? `, rounding: ${c.rounding}` : ''}${
        c.fast_math ? ', with fast sin and cos' : ''}`;

const roofShare = ({fraction, at_most}) => at_most ? `≤ ${percent(Math.min(fraction, 1))}` : percent(fraction);

function notesOn(c) {
  return [
    c.status !== 'ok' && c.reason,
    c.unstable && 'unstable: the interval was still too wide when sampling ended',
    c.roofline?.beats_physics && `this time beats physics. Most likely ${c.roofline.beats_physics}`,
    (c.tolerance || c.rounding || c.fast_math || c.precision !== c.accumulate ||
     !['f32', 'f64'].includes(c.precision)) &&
        `held to ${precisionText(c)}`,
    ...c.notes,
  ].filter(Boolean);
}

function caseDetail(c) {
  const time = c.time_us;
  const about = facts([
    ['device', `${c.device} ${c.device_name}`],
    [
      'time',
      time &&
          `median ${digits(time.median)}, mean ${digits(time.mean)}, min ${digits(time.min)}, p10 ${
              digits(time.p10)} µs`
    ],
    ['busy', time && c.launches > 1 && `${digits(c.busy_us)} µs, in ${c.launches} launches`],
    ...(c.kernels ?? []).map(({name, count, time_us}) => ['kernel', `${digits(time_us)} µs in ${count} × ${name}`]),
    ...(c.resources ?? []).map((kernel) => ['resources', `${cut(kernel.name, 60)}: ${resourcesText(kernel)}`]),
    ['host', c.host_us && `${digits(c.host_us)} µs to enqueue a call`],
    ['second opinion', c.second_opinion && `${digits(c.second_opinion.time_us)} µs, by ${c.second_opinion.timer}`],
    ['least possible', c.roofline && `${digits(c.roofline.bound_us)} µs, by ${c.roofline.roof}`],
    ['method', methodText(c)],
    ['samples', time && `${c.sample_count}, in batches of ${c.method.batch}, after ${c.method.warmup} to warm up`],
    ['fill', c.fill && `${c.fill}; seed ${c.seed}`],
    ['largest error', c.error && c.error.max_abs.toPrecision(2)],
    [
      'would catch',
      c.sensitivity?.scale && `a common error of ${Number((100 * (c.sensitivity.scale - 1)).toPrecision(2))}%`
    ],
    ['blind to', c.sensitivity?.blind_to.join(', ')],
    ['checks passed', c.checks.join(', ')],
    ...c.metrics.map(({name, value, unit}) => [name.replaceAll('_', ' '), `${Number(value.toPrecision(4))} ${unit}`]),
  ]);
  const picture = c.samples_us.length > 0 && time ? samplesFigure(c) : c.wrong_map && wrongMapFigure(c.wrong_map);
  return html('div', {class: 'grid'}, picture, html('div', {}, about, notesOn(c).map((note) => html('pre', {}, note))));
}

function caseSection(cases) {
  const reach = ({time_us: t}) => t?.median > 0 ? Math.max(t.median - t.ci[0], t.ci[1] - t.median) / t.median : null;
  const spread = (c) => c.time_us?.median > 0 && c.samples_us.length > 1 ? most(c.samples_us) / c.time_us.median : null;
  const status =
      (c) => [badge(c.status), c.check_shape && c.status !== 'skipped' && ' check', c.fastest_variant && ' ★'];
  const flagged = (c) => notesOn(c).length > 0 && html('span', {class: 'soft', title: notesOn(c).join('\n')}, ' †');
  const columns = [
    idColumn('case', (c) => c.id, flagged),
    ...columnIfVaried(cases, 'device', (c) => c.device),
    {name: 'status', kind: 'word', value: (c) => c.status, cell: status},
    numberColumn('median µs', (c) => c.time_us?.median),
    numberColumn('±95%', reach, (share) => `${(100 * share).toFixed(1)}%`),
    {name: 'samples', value: spread, cell: (c) => c.time_us && sparkline(c)},
    numberColumn('MHz', (c) => c.clocks?.core_mhz, String),
    numberColumn('GB/s', (c) => c.gbps),
    numberColumn('GFLOP/s', (c) => c.gflops),
    {name: 'bound', value: (c) => c.roofline?.bound},
    {
      ...numberColumn('roof', (c) => c.roofline?.fraction),
      cell: (c) => c.roofline && [roofShare(c.roofline), c.roofline.beats_physics && badge('wrong', '!')]
    },
    numberColumn(
        'error', (c) => c.error?.of_bound,
        (share) => share === 0 ? '0' :
            share < 0.01       ? '<0.01' :
            share < 100        ? share.toFixed(2) :
            share > 1e300      ? '∞' :
                                 share.toExponential(0)),
    numberColumn('speed-up', (c) => c.speedup, ratio),
  ];
  return cases.length > 0 &&
      section(
             'cases', 'Cases',
             remark(
                 'Open a row for its samples and method. The error is a share of its bound, ★ marks the fastest variant, and † a note.'),
             sortableTable('cases', columns, cases, caseDetail));
}

function failureSection(cases) {
  // A sweep's cases share their compiler's message.
  const failed = cases.filter((c) => toneOf(c.status) === 'bad');
  const groups = [...groupBy(failed, (c) => c.status === 'error' ? c.reason : c).values()];
  const card = ([c, ...others]) => html(
      'div', {class: 'card'},
      html(
          'h3', {}, badge(c.status), ` ${c.id} on ${c.device}`,
          others.length > 0 && `, and ${countOf(others.length, 'other case')}`),
      html('pre', {}, c.reason), c.wrong_map && wrongMapFigure(c.wrong_map));
  return groups.length > 0 && section('failures', 'Failures', cards(groups, 6, card));
}

function offloadSection(run, cases) {
  const shown = new Set(cases.map((c) => c.id));
  const rows =
      run.offload.flatMap((series) => series.rows.map((row) => ({...row, series}))).filter(({id}) => shown.has(id));
  const wins = ({
    id,
    series
  }) => [id === series.wins_from && 'from here', id === series.wins_from_with_copies && 'from here with the copies'];
  const columns = [
    idColumn('case', (row) => row.id),
    {name: 'device', value: (row) => row.series.device},
    idColumn('on the CPU', (row) => row.cpu_id),
    numberColumn('speed-up', (row) => row.speedup, ratio),
    numberColumn('with copies', (row) => row.speedup_with_copies, ratio),
    {name: 'the device wins', value: (row) => wins(row).filter(Boolean).join(', and ')},
  ];
  return rows.length > 0 && section('offload', 'Against the CPU', sortableTable('offload', columns, rows));
}
