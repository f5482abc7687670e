// Where and how the figures were measured.

function deviceCard(device, ceilings) {
  const units = Object.entries(ceilings?.gflops ?? {}).map(([unit, gflops]) => roofText(unit, gflops));
  return html('div', {class: 'card'}, html('h3', {}, `${device.id}: ${device.name}`), facts([
                ['driver', device.driver],
                [
                  'size',
                  `${countOf(device.units, 'unit')}, ${humanBytes(device.memory_bytes)} of memory, ${
                      humanBytes(device.cache_bytes)} of cache`
                ],
                ['roofs', ceilings && (ceilings.nominal ? 'nominal: ' : '') + ceilings.source],
                ['DRAM', ceilings && `${digits(ceilings.dram_gbps)} GB/s`],
                ['cache', ceilings?.cache_gbps && `${digits(ceilings.cache_gbps)} GB/s`],
                ['launch', ceilings?.launch_us && `${digits(ceilings.launch_us)} µs`],
                ['arithmetic', units.join(', ')],
              ]));
}

function machineSection({run, comparison}) {
  const documents = [run, comparison].filter(Boolean);
  const machines = documents.flatMap((each) => each.machines ?? [each.machine]);
  const devices = groupBy(
      machines.flatMap((machine) => machine.devices), ({id, name, driver}) => JSON.stringify([id, name, driver]));
  const listed = (values) => cut(unique(values).filter(Boolean).join('; '), 600);
  const dates = machines.map(({date}) => date).filter(Boolean).sort();
  const ran = run?.cases.filter((c) => c.status !== 'skipped') ?? [];
  const method = html(
      'div', {class: 'card'}, html('h3', {}, 'Method'), facts([
        ['kgauge', listed(machines.map(({kgauge}) => kgauge))],
        ['system', listed(machines.map(({os}) => os))],
        ['date', unique([dates[0], dates.at(-1)]).join(' to ')],
        ['merged from', machines.length > 1 && countOf(machines.length, 'file')],
        ['timing', listed(ran.map(methodText))],
        ['fills', listed(ran.map((c) => c.fill))],
        ['seed', listed(ran.map((c) => String(c.seed)))],
        ['checks', unique(ran.flatMap((c) => c.checks.map((name) => name.replace(/^fill .*/s, 'fill')))).join(', ')],
        ['speed-up over', run?.baseline],
        ['intervals', ran.some((c) => c.time_us) && '95%, for the median within one process'],
        ['pairing', listed(documents.map(({pairing}) => pairing))],
        ['threshold', comparison && `${Number((100 * comparison.threshold).toPrecision(6))}%`],
      ]));
  const ceilingsOf = ({id, name}) =>
      run?.ceilings.find((each) => each.device === id && (each.name === name || each.nominal));
  const parts =
      [() => method, ...[...devices.values()].map(([device]) => () => deviceCard(device, ceilingsOf(device)))];
  return section('machine', 'Machine and method', cards(parts, 10, (draw) => draw()));
}
