// Each device's cases under its roofs.

const placeOf = (c) => `${c.pool ?? c.device}${c.device_name ? ` (${c.device_name})` : ''}`;

function caseTip(c) {
  const rates = [c.gflops && `${digits(c.gflops)} GFLOP/s`, c.gbps && `${digits(c.gbps)} GB/s`];
  const roof = c.roofline && `${roofShare(c.roofline)} of its ${c.roofline.bound} bound`;
  return `${c.id}\n${[`${digits(c.time_us.median)} µs`, ...rates, roof, c.status].filter(Boolean).join(', ')}`;
}

// The finest naming that a legend can hold.
function seriesOf(cases) {
  const namings = [(c) => `${c.benchmark}/${c.kernel}`, (c) => c.benchmark, (c) => c.kernel, () => 'all cases'];
  return namings.map((nameOf) => groupBy(cases, nameOf)).find((series) => series.size <= MOST_SERIES);
}

function scatter(chart, cases, xOf, yOf) {
  const series = seriesOf(cases);
  [...series.values()].forEach((members, index) => {
    chart.points(
        index, members.map((c) => ({x: xOf(c), y: yOf(c), tip: () => caseTip(c)})), cases.length > 500 ? 2 : 4);
  });
  chart.legend([...series.keys()]);
}

// Labels that would overlap share a line.
function computeRoofs(chart, units) {
  const lines = [];
  for (const [unit, gflops] of [...units].sort((a, b) => b[1] - a[1])) {
    if (lines.length === 0 || chart.y(gflops) - chart.y(lines.at(-1).gflops) > 12) lines.push({gflops, texts: []});
    lines.at(-1).texts.push(roofText(unit, gflops));
  }
  return lines.map(
      ({gflops, texts}) => label(chart.right - 3, chart.y(gflops) - 4, texts.join(', '), {'text-anchor': 'end'}));
}

function rooflineChart(place, cases, ceilings) {
  const chart = new Chart({title: `Roofline of ${place}`, width: 1100, height: 400});
  const intensity = (c) => c.flops / c.bytes;
  const used = new Set(cases.map((c) => c.roofline?.roof));
  // The roofs that bound some case here, and f32, which is the one that every kernel could use.
  const units =
      Object.entries(ceilings?.gflops ?? {}).filter(([unit, peak]) => peak > 0 && (used.has(unit) || unit === 'f32'));
  const caches = unique(cases.filter((c) => c.roofline?.roof === 'cache').map((c) => c.roofline.peak));
  const slopes = [['DRAM', ceilings?.dram_gbps], ['cache, up to', most(caches)]].filter(
      ([, gbps]) => gbps > 0 && units.length > 0);
  const peaks = units.map(([, gflops]) => gflops);
  const xs =
      cases.map(intensity).concat(slopes.flatMap(([, gbps]) => [least(peaks) / gbps / 8, 4 * most(peaks) / gbps]));
  const ys = cases.map((c) => c.gflops).concat(peaks, slopes.map(([, gbps]) => least(xs) * gbps));
  const across = logScale(least(xs), most(xs));
  chart.across(across, 'FLOPs for each byte');
  chart.up(logScale(least(ys) / 1.2, 1.3 * most(ys)), 'GFLOP/s');
  const roof = {'stroke-width': 1.5};
  for (const [name, gbps] of slopes) {
    const ends = [across.low, most(peaks) / gbps].map((x) => [x, x * gbps]);
    chart.line(ends, 'var(--ink)', {...roof, 'stroke-dasharray': name !== 'DRAM' && '5 4'});
    const [[x0, y0], [x1, y1]] = ends.map(([x, y]) => [chart.x(x), chart.y(y)]);
    const turn = `translate(${(x0 + x1) / 2} ${(y0 + y1) / 2}) rotate(${Math.atan2(y1 - y0, x1 - x0) * 180 / Math.PI})`;
    chart.add(label(0, -7, `${name} ${digits(gbps)} GB/s`, {'text-anchor': 'middle', transform: turn}));
  }
  const steepest = most(slopes.map(([, gbps]) => gbps));
  for (const peak of slopes.length > 0 ? peaks : [])
    chart.line([[peak / steepest, peak], [across.high, peak]], 'var(--ink)', roof);
  chart.add(computeRoofs(chart, units));
  scatter(chart, cases, intensity, (c) => c.gflops);
  return chart.figure(countOf(cases.length, 'case'), ceilings ? '' : '; the roofs were not measured');
}

// A case with no FLOPs has no place on a roofline, so it stands under the memory roof alone.
function bandwidthChart(place, cases, ceilings) {
  const chart = new Chart({title: `Cases with no FLOPs on ${place}`, width: 1100, height: 400});
  const roofs = ceilings?.dram_gbps > 0 ? [ceilings.dram_gbps] : [];
  const ys = cases.map((c) => c.gbps).concat(roofs);
  const across = logScale(least(cases.map((c) => c.bytes)), most(cases.map((c) => c.bytes)));
  chart.across(across, 'bytes moved');
  chart.up(logScale(least(ys), most(ys)), 'GB/s');
  for (const gbps of roofs) {
    chart.line([[across.low, gbps], [across.high, gbps]], 'var(--ink)', {'stroke-width': 1.5});
    chart.add(label(chart.left + 4, chart.y(gbps) - 4, `DRAM ${digits(gbps)} GB/s`));
  }
  scatter(chart, cases, (c) => c.bytes, (c) => c.gbps);
  return chart.figure(countOf(cases.length, 'case'));
}

function rooflineSection(run, cases) {
  const charts = [];
  const timed = cases.filter((c) => c.time_us);
  const counted = timed.filter((c) => c.gbps > 0);
  for (const [place, members] of groupBy(counted, placeOf)) {
    const ceilings =
        run.ceilings.find(({device, name}) => device === members[0].device && name === members[0].device_name) ??
        run.ceilings.find(({device, nominal}) => device === members[0].device && nominal);
    for (const [computes, some] of groupBy(members, (c) => c.gflops > 0)) {
      charts.push(() => (computes ? rooflineChart : bandwidthChart)(place, some, ceilings));
    }
  }
  const uncounted = timed.length - counted.length;
  return timed.length > 0 &&
      section(
             'roofline', 'Roofline',
             remark(uncounted > 0 && `Not drawn: ${countOf(uncounted, 'case')} whose bytes nobody counted.`),
             cards(charts, 8, (draw) => draw()));
}
