// What each search of `kgauge tune` found, how soon, and which params matter.

const tableText = (table) => Object.entries(table).map(([name, value]) => `${name}=${value}`).join(',');
const tuningTitle = ({benchmark, kernel, axes, device}) =>
    `${[benchmark, kernel, tableText(axes)].filter(Boolean).join('/')} on ${device}`;

function progressFigure(tuning) {
  const {progress, evaluated} = tuning;
  const times = progress.map(({time_us}) => time_us);
  const chart = new Chart({title: `Best so far: ${tuningTitle(tuning)}`});
  chart.across(linearScale(0, Math.max(evaluated, 5)), 'variants tried');
  chart.up(least(times) > 0 ? logScale(least(times), most(times)) : linearScale(0, most(times)), 'µs');
  chart.line(
      progress.flatMap(
          (step, i) => [step.evaluated, progress[i + 1]?.evaluated ?? evaluated].map((x) => [x, step.time_us])),
      colourOf(0), {'stroke-width': 1.5});
  chart.points(0, progress.map(({evaluated: x, time_us: y}) => ({x, y, tip: () => `variant ${x}: ${digits(y)} µs`})));
  return chart.figure('These are the quick times of the search.');
}

function importanceFigure(tuning) {
  const [ROW, MOST_ROWS] = [22, 12];
  const rows = tuning.importance.slice(0, MOST_ROWS);
  const chart = new Chart({title: `What matters: ${tuningTitle(tuning)}`, height: 74 + ROW * rows.length, left: 150});
  chart.across(linearScale(0, 1, percent), 'share of the ranking that the param explains alone');
  rows.forEach(({param, share}, i) => {
    const y = chart.top + ROW * i + 4;
    chart.add(
        label(chart.left - 6, y + 11, fitted(param, chart.left - 10), {'text-anchor': 'end'}),
        svg('rect', {x: chart.left, y, width: chart.x(share) - chart.left, height: ROW - 8, fill: colourOf(0)}));
  });
  return chart.figure('Among the variants that were tried, which lean towards the fast ones.');
}

function tuningCard(tuning) {
  const {best, time_us, tied, evaluated, space, space_at_most, outcomes, progress, importance, finalists} = tuning;
  const doubt = !tuning.verified && finalists.length > 0 ? ', unverified' : '';
  return html(
      'div', {}, html('h3', {}, tuningTitle(tuning)), facts([
        ['best', best ? `${tableText(best)} at ${digits(time_us)} µs${doubt}` : 'no variant passed'],
        ['tied with', finalists.slice(1, 1 + tied).join('; ')],
        ['searched', `${evaluated} of ${space_at_most ? 'at most ' : ''}${countOf(space, 'variant')}`],
        ['outcomes', outcomes.map(({outcome, count}) => `${count} ${outcome}`).join(', ')],
      ]),
      progress.length > 0 &&
          html('div', {class: 'grid'}, progressFigure(tuning), importance.length > 0 && importanceFigure(tuning)));
}

function tuningSection(run) {
  const holder = html('div');
  return run.tuning?.length > 0 && section('tuning', 'Tuning', holder, inSteps(holder, run.tuning, 4, tuningCard));
}
