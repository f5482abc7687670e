// Throughput along each axis and param, with a line for each kernel.

const valuesKey = (c, names) => JSON.stringify(names.map((name) => c.params[name] ?? null));
const valuesText = (c, names) => unique(names.map((name) => c.params[name])).length === 1 ?
    String(c.params[names[0]]) :
    names.map((name) => c.params[name]).join(', ');
const namesText = (names) => names.join(', ');

// The names that vary, with those that only move together in one list.
function dimensionsOf(cases, names) {
  const count = (some) => new Set(cases.map((c) => valuesKey(c, some))).size;
  const dimensions = [];
  for (const name of names) {
    const own = count([name]);
    if (new Set(cases.filter((c) => name in c.params).map((c) => c.params[name])).size < 2) continue;
    const twin = dimensions.find((other) => count(other) === own && count([...other, name]) === own);
    twin ? twin.push(name) : dimensions.push([name]);
  }
  return dimensions;
}

// The cases that differ along the dimension alone, for each choice of the other axes.
function slicesAlong(cases, names, axes) {
  const others = axes.filter((other) => !names.includes(other[0]));
  const members = cases.filter((c) => names[0] in c.params);
  const slices = [...groupBy(members, (c) => valuesKey(c, others.flat())).values()].map(
      (some) => ({
        cases: some,
        width: new Set(some.map((c) => valuesKey(c, names))).size,
        title: others.map((other) => `${namesText(other)} = ${valuesText(some[0], other)}`).join('; '),
      }));
  return slices.filter((slice) => slice.width > 1);
}

function sweepsOf(cases) {
  const axisNames = unique(cases.flatMap((c) => c.axes));
  const paramNames = unique(cases.flatMap((c) => Object.keys(c.params))).filter((name) => !axisNames.includes(name));
  const axes = dimensionsOf(cases, axisNames);
  const along = (names) => ({names, slices: slicesAlong(cases, names, axes)});
  const sweeps = axes.map(along);
  // A list of shapes is no grid, so its sizes make one dimension together.
  const sizes = sweeps.filter(({names}) => typeof cases[0].params[names[0]] === 'number');
  const listed = sizes.some(({slices}) => slices.length === 0);
  return [
    listed ? [along(sizes.flatMap(({names}) => names)), ...sweeps.filter((sweep) => !sizes.includes(sweep))] : sweeps,
    dimensionsOf(cases, paramNames).map(along),
  ].flat()
      .filter(({slices}) => slices.length > 0);
}

function metricsOf(cases) {
  const all = [
    {name: 'bandwidth', unit: 'GB/s', of: (c) => c.gbps},
    {name: 'arithmetic', unit: 'GFLOP/s', of: (c) => c.gflops},
    {name: 'time', unit: 'µs', of: (c) => c.time_us.median},
  ];
  if (cases.some((c) => c.roofline ? c.roofline.bound === 'compute' : c.flops > 10 * c.bytes))
    all.unshift(all.splice(1, 1)[0]);
  return all.filter((metric) => metric.name === 'time' || cases.every((c) => metric.of(c) > 0));
}

// The scale, and where each case stands on it.
function sweepScale(cases, names) {
  const firsts = [...groupBy(cases, (c) => valuesKey(c, names)).values()].map((same) => same[0]);
  const number = (c) => c.params[names[0]];
  const numeric =
      firsts.every((c) => typeof number(c) === 'number') && unique(firsts.map(number)).length === firsts.length;
  if (numeric) {
    const [low, high] = [least(firsts.map(number)), most(firsts.map(number))];
    const scale = low > 0 ? logScale(low, high) : linearScale(low, high);
    const ticks = firsts.map((c) => [number(c), cut(valuesText(c, names), 24)]).sort((a, b) => a[0] - b[0]);
    return [withTicks(scale, ticks), number, true];
  }
  if (names.length > 1) firsts.sort((a, b) => (a.flops ?? 0) - (b.flops ?? 0) || a.bytes - b.bytes);
  const places = new Map(firsts.map((c, i) => [valuesKey(c, names), i]));
  const ticks = firsts.map((c, i) => [i, cut(valuesText(c, names), 24)]);
  return [withTicks({share: (i) => (i + 0.5) / firsts.length}, ticks), (c) => places.get(valuesKey(c, names)), false];
}

function sweepFigure(title, kernels, {names, slices}, choice) {
  const slice = slices[choice.slice];
  const metrics = metricsOf(slice.cases);
  const metric = metrics[choice.metric] ?? metrics[0];
  const chart = new Chart({title, height: 300});
  const [scale, xOf, ordered] = sweepScale(slice.cases, names);
  chart.across(scale, namesText(names) + (slice.title && `, at ${slice.title}`));
  chart.up(linearScale(0, most(slice.cases.map(metric.of))), metric.unit);
  const byKernel = groupBy(slice.cases, (c) => c.kernel);
  let chosen = false;
  for (const [kernel, members] of byKernel) {
    const rivals = [...groupBy(members, xOf).values()];
    chosen ||= rivals.length < members.length;
    const points = rivals.map((same) => best(same, (c) => -c.time_us.median))
                       .map((c) => ({x: xOf(c), y: metric.of(c), tip: () => caseTip(c)}))
                       .sort((a, b) => a.x - b.x);
    const index = kernels.indexOf(kernel);
    chart.line(
        points.map(({x, y}) => [x, y]), colourOf(index), {'stroke-width': 1.5, 'stroke-dasharray': !ordered && '2 3'});
    chart.points(index, points, points.length > 60 ? 1.5 : 4);
  }
  const shown = [...byKernel.keys()].slice(0, MOST_SERIES);
  chart.legend(
      shown,
      (i, x, y) =>
          svg('path', {d: markerPath(kernels.indexOf(shown[i]), x, y), fill: colourOf(kernels.indexOf(shown[i]))}));
  const choose = (key) => (index) =>
      figure.replaceWith(sweepFigure(title, kernels, {names, slices}, {...choice, [key]: index}));
  const figure = chart.figure(
      slices.length > 1 && chooser('The other axes', slices.map((each) => each.title), choice.slice, choose('slice')),
      metrics.length > 1 &&
          chooser('The measure', metrics.map(({name}) => name), metrics.indexOf(metric), choose('metric')),
      chosen && 'Each point is the fastest variant.');
  return figure;
}

function sweepSection(run, cases) {
  // As in the terminal, a variant that is wrong anywhere is nobody's fastest.
  const variantOf = (c) => JSON.stringify(
      [c.benchmark, c.kernel, placeOf(c), Object.entries(c.params).filter(([name]) => !c.axes.includes(name))]);
  const failed = new Set(run.cases.filter((c) => c.status === 'wrong' || c.status === 'crashed').map(variantOf));
  const timed = cases.filter((c) => c.time_us && c.cause !== 'quick-check');
  const sound = timed.filter((c) => failed.size === 0 || !failed.has(variantOf(c)));
  const charts = [];
  for (const [title, members] of groupBy(sound, (c) => `${c.benchmark} on ${placeOf(c)}`)) {
    const kernels = unique(members.map((c) => c.kernel));
    for (const sweep of sweepsOf(members)) {
      // The fullest slice, and of those the one with the most work.
      const fullest = most(sweep.slices.map(({width}) => width));
      const first =
          best(sweep.slices.filter(({width}) => width === fullest), ({cases}) => most(cases.map((c) => c.bytes)));
      const draw = () => sweepFigure(title, kernels, sweep, {slice: sweep.slices.indexOf(first), metric: 0});
      charts.push({draw, cases: first.cases.length});
    }
  }
  const left = timed.length - sound.length;
  return charts.length > 0 &&
      section(
             'sweeps', 'Along each axis',
             remark(left > 0 && `Left out: ${countOf(left, 'case')} of variants that fail at another size.`),
             cards(charts.sort((a, b) => b.cases - a.cases), 6, ({draw}) => draw()));
}
