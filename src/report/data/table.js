// A table that sorts by any column, and whose rows may open.

const ROWS_AT_FIRST = 200;
const orders = new Map();  // by the table's name, so that filtering keeps them

// A column has a `name`, and `value(row)` to sort by. `cell(row)` shows it, unless the value will do.
function sortableTable(name, columns, rows, detailOf) {
  const holder = html('div', {class: 'card scroll'});
  const used = columns.filter((column) => rows.some((row) => (column.value(row) ?? '') !== ''));
  const toggle = (row, line) => {
    const open = line.nextSibling?.className === 'detail';
    line.querySelector('button').setAttribute('aria-expanded', !open);
    if (open) return line.nextSibling.remove();
    line.after(html('tr', {class: 'detail'}, html('td', {colspan: used.length}, detailOf(row))));
  };
  const lineOf = (row) => {
    const cells = used.map((column, i) => {
      const content = (column.cell ?? column.value)(row);
      return html(
          'td', {class: column.kind},
          detailOf && i === 0 ? html('button', {class: 'plain', 'aria-expanded': 'false'}, content) : content);
    });
    return html('tr', detailOf ? {class: 'opens', onclick: (event) => toggle(row, event.currentTarget)} : {}, cells);
  };
  const headingOf = (column, index) => {
    const sign = orders.get(name)?.column === column.name ? orders.get(name).sign : 0;
    const onclick = () => {
      orders.set(name, {column: column.name, sign: -sign || 1});
      draw();
      holder.querySelectorAll('th button')[index].focus();
    };
    return html(
        'th', {class: column.kind, 'aria-sort': sign !== 0 && (sign > 0 ? 'ascending' : 'descending')},
        html('button', {class: 'plain', onclick}, column.name));
  };
  const draw = () => {
    const order = orders.get(name);
    const valueOf = used.find((column) => column.name === order?.column)?.value;
    // What has no value comes last either way.
    const compare = (a, b) => a == null || b == null ?
        (a == null) - (b == null) :
        order.sign * (typeof a === 'number' ? a - b : collator.compare(a, b));
    const sorted = valueOf ? [...rows].sort((a, b) => compare(valueOf(a), valueOf(b))) : rows;
    const body = html('tbody');
    holder.replaceChildren(
        html('table', {}, html('thead', {}, html('tr', {}, used.map(headingOf))), body),
        inSteps(body, sorted, ROWS_AT_FIRST, lineOf));
  };
  draw();
  return holder;
}

function numberColumn(name, value, textOf = digits) {
  return {name, kind: 'number', value, cell: (row) => value(row) == null ? '' : textOf(value(row))};
}

// An id wraps between its parts, since the end of "bf16" on a line of its own would read as "f16".
function idColumn(name, value, after = () => null) {
  const parts = (row) => value(row).split(/(?<=[/,])/).flatMap((part) => [part, html('wbr')]);
  return {name, kind: 'prose', value, cell: (row) => [parts(row), after(row)]};
}

// Only where the rows differ in it.
function columnIfVaried(rows, name, value) {
  return unique(rows.map(value)).length > 1 ? [{name, value}] : [];
}
