// Puts the page together, and draws it again when the filter changes.

function summaryOf({run, comparison}) {
  const counts = (name, words) => html('p', {}, `${name}: `, [
    ...groupBy(words, (word) => word)
  ].map(([word, all], i) => [i > 0 && ', ', badge(word, `${all.length} ${word}`)]));
  const shard = run?.shard ? `Shard ${run.shard.index}/${run.shard.count}, ` : '';
  return [
    comparison && html('p', {class: comparison.blocked && 'bad'}, comparison.summary),
    run && counts(shard + countOf(run.cases.length, 'case'), run.cases.map((c) => c.status)),
    run?.not_run > 0 && html('p', {class: 'bad'}, `Interrupted, with ${countOf(run.not_run, 'case')} not run.`),
  ];
}

// Every word must occur in the id, the device or the status. A word such as n=64 is not met by n=640.
function matcher(text, state) {
  const patterns = text.split(/\s+/).filter(Boolean).map((word) => {
    const literal = word.replace(/[.+?^${}()|[\]\\]/g, '\\$&').replace(/\*+/g, '.*');
    return new RegExp(/=\w+$/.test(word) ? `${literal}(?!\\w)` : literal, 'i');
  });
  return (c) => {
    const own = c.status ?? verdictOf(c);
    return (!state || state === own) && patterns.every((pattern) => pattern.test(`${c.id} ${c.device ?? ''} ${own}`));
  };
}

function showPage(contents) {
  const {run, comparison} = contents;
  const [cases, pairs] = [run?.cases ?? [], comparison?.cases ?? []];
  const states = ['', ...unique([...pairs.map(verdictOf), ...cases.map((c) => c.status)])];
  const main = html('main');
  const count = html('span', {class: 'soft', role: 'status'});
  const filter = {text: '', state: ''};
  const draw = () => {
    const [someCases, somePairs] = [cases, pairs].map((all) => all.filter(matcher(filter.text, filter.state)));
    count.textContent = filter.text || filter.state ?
        `${someCases.length + somePairs.length} of ${cases.length + pairs.length} match ${filter.text} ${
            filter.state}` :
        '';
    main.replaceChildren();
    fill(main, {}, [
      comparison && gateSection(comparison, somePairs),
      run &&
          [
            tuningSection(run), failureSection(someCases), explainSection(someCases), rooflineSection(run, someCases),
            sweepSection(run, someCases), offloadSection(run, someCases), caseSection(someCases)
          ],
    ]);
  };
  let waiting;
  const oninput = (event) => {
    filter.text = event.target.value;
    clearTimeout(waiting);
    waiting = setTimeout(draw, 120);
  };
  const onState = (index) => {
    filter.state = states[index];
    draw();
  };

  const theme = document.documentElement.classList;
  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  theme.toggle('dark', prefersDark.matches);
  prefersDark.addEventListener('change', () => theme.toggle('dark', prefersDark.matches));
  addEventListener('beforeprint', () => document.querySelectorAll('.more').forEach((note) => note.expand()));
  const {devices, date} = (run ?? comparison).machine;
  fill(document.body, {}, [
    html(
        'header', {}, html('h1', {}, 'kgauge report'),
        html('span', {class: 'soft'}, [...unique(devices.map(({name}) => name)), date.slice(0, 10)].join(' · ')),
        html('button', {id: 'theme', onclick: () => theme.toggle('dark')}, 'Light / dark')),
    summaryOf(contents),
    html(
        'nav', {}, html('input', {
          type: 'search',
          'aria-label': 'Filter',
          placeholder: 'Filter the charts and tables, as in: gemm T=f16',
          oninput
        }),
        chooser('Status', states.map((state) => state || 'any status'), 0, onState), count),
    main,
    machineSection(contents),
    html('div', {id: 'tip', hidden: ''}),
  ]);
  draw();
}

showPage(JSON.parse(document.getElementById('contents').textContent));
