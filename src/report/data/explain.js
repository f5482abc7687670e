// What `explain` has found: the findings, the traffic at each level of memory, and the source with its samples.

const sum = (values) => values.reduce((a, b) => a + b, 0);

function resourcesText(r) {
  return [
    r.blocks && `${countOf(r.blocks, 'block')} of ${countOf(r.block_threads, 'thread')}`,
    r.registers && countOf(r.registers, 'register'),
    r.spill_bytes > 0 && `${humanBytes(r.spill_bytes)} spilt`,
    r.local_bytes > (r.spill_bytes ?? 0) && `${humanBytes(r.local_bytes)} local`,
    r.shared_bytes > 0 && `${humanBytes(r.shared_bytes)} shared`,
    r.occupancy && `occupancy ${percent(r.occupancy)} (by ${r.occupancy_limit})`,
    r.waves && `${Number(r.waves.toPrecision(3))} waves`,
    r.cores_busy && `${r.cores_busy.toFixed(1)} cores busy`,
  ].filter(Boolean)
      .join(', ');
}

const shareBar = (share) => html('meter', {value: share});

function memoryLevels(c) {
  const all = (c.profile?.kernels ?? []).map((kernel) => kernel.counters).filter(Boolean);
  if (all.length === 0) return null;
  const levels = [
    ['DRAM', 'dram', (k) => k.dram_read_bytes + k.dram_write_bytes],
    ['L2', 'l2', (k) => k.l2_read_bytes + k.l2_write_bytes],
    ['L1, global', 'l1', (k) => 32 * (k.load_sectors + k.store_sectors)],
    ['L1, local', 'l1', (k) => 32 * k.local_sectors],
    ['shared', 'l1', (k) => 128 * k.shared_wavefronts],
  ];
  const time = sum(all.map((k) => k.time_us)) || 1;
  const number = (text) => html('td', {class: 'number'}, text);
  const row = ([name, unit, bytesOf]) => {
    const [bytes, busy] = [sum(all.map(bytesOf)), sum(all.map((k) => k.utilisation[unit] * k.time_us)) / time];
    return bytes > 0 &&
        html('tr', {}, html('th', {}, name), number(humanBytes(bytes)), number(c.bytes > 0 && ratio(bytes / c.bytes)),
             html('td', {}, shareBar(busy), ` ${percent(busy)}`));
  };
  return html(
      'table', {class: 'levels'},
      html(
          'tr', {},
          ['level', 'moved', 'over the least', 'busy'].map(
              (name, i) => html('th', {class: i % 3 > 0 && 'number'}, name))),
      levels.map(row));
}

function annotatedSource(c) {
  const sites = (c.profile?.kernels ?? []).flatMap((kernel) => kernel.sites);
  const samplesOf = (some) => sum(some.flatMap((site) => Object.values(site.samples)));
  const total = samplesOf(sites);
  const byLine = groupBy(sites, (site) => `${site.line} ${site.file}`);
  const about = (own) => {
    const stalls = groupBy(own.flatMap((site) => Object.entries(site.samples)), ([reason]) => reason);
    const worst = stalls.size > 0 && best([...stalls], ([, all]) => sum(all.map(([, count]) => count)))[0];
    const kinds = own.filter((site) => !['other', 'branch', 'arithmetic'].includes(site.kind))
                      .map((site) => site.kind + (site.bytes > 0 && site.kind !== 'f64' ? ` ${site.bytes} B` : ''));
    return [...unique(kinds), worst && worst !== 'running' && `waits: ${worst.replace('_', ' ')}`].filter(Boolean).join(
        ', ');
  };
  const row = (file, line, text) => {
    const own = byLine.get(`${line} ${file}`) ?? [];
    const share = total > 0 ? samplesOf(own) / total : 0;
    const causes = c.findings.filter((f) => f.file === file && f.line === line).map((f) => f.cause);
    return html(
        'tr', {class: causes.length > 0 && 'found'}, html('td', {class: 'number soft'}, String(line)),
        html('td', {class: 'word'}, share >= 0.005 && [shareBar(share), ` ${percent(share)}`]),
        html('td', {class: 'code'}, text),
        html('td', {class: 'soft'}, causes.map((cause) => badge('wrong', `${cause} `)), about(own)));
  };
  return (c.profile?.sources ?? [])
      .map(
          ({file, first_line, lines}) => html(
              'div', {class: 'scroll'}, remark(file),
              html('table', {class: 'source'}, lines.map((text, i) => row(file, first_line + i, text)))));
}

function explainSection(cases) {
  const finding = (f) => html(
      'li', {}, badge(f.cause === 'at-roof' ? 'ok' : 'wrong', f.cause), f.file && ` at ${f.file}:${f.line}`,
      f.speedup_at_most && f.cause !== 'at-roof' && `; mending it gives at most ${ratio(f.speedup_at_most)}`,
      html('p', {}, f.text));
  const card = (c) => html(
      'div', {class: 'card'}, html('h3', {}, `${c.id} on ${c.device}: ${digits(c.time_us.median)} µs`),
      c.findings.length > 0 ? html('ol', {}, c.findings.map(finding)) : remark('No single cause stands out.'),
      facts((c.resources ?? []).map((kernel) => [cut(kernel.name, 40), resourcesText(kernel)])),
      (c.profile?.gaps ?? []).map(remark), memoryLevels(c), annotatedSource(c));
  const explained = cases.filter((c) => c.findings && c.time_us);
  return explained.length > 0 && section('explanations', 'Why each takes its time', cards(explained, 6, card));
}
