// Added to the end of a report's page: uses it as a reader would, and replaces it with what happened.
let refused = 0;
document.addEventListener('securitypolicyviolation', () => ++refused);
window.onload = () => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const lines = [`scripts ${document.scripts.length}, images and frames ${all('img, iframe, object').length}, ` +
                 `fetched ${performance.getEntriesByType('resource').length}, refused ${refused}`];
  const shows = (selector) => all(selector).some((each) => each.textContent.includes('<img src=x onerror=alert(1)>'));
  lines.push(`hostile name is text: ${shows('td')} ${shows('.flame div')} ${shows('figcaption')}`);

  const table = all('h2').find((each) => each.textContent.startsWith('Spans')).nextElementSibling;
  const sortBy = (heading, read) => {
    const button = all('button', table).find((each) => each.textContent === heading);
    button.click();
    return all('tbody tr', table).map((row) => read(row.cells[button.parentNode.cellIndex])).join(' ');
  };
  lines.push('by total: ' + sortBy('total', (cell) => cell.dataset.value));
  lines.push('again: ' + sortBy('total', (cell) => cell.dataset.value));
  lines.push('by name: ' + sortBy('name', (cell) => cell.textContent.slice(0, 5)));

  const frames = (name) => all('.flame div').filter((each) => each.textContent === name && each.offsetWidth > 0);
  const share = (name) => Math.round(100 * frames(name)[0].offsetWidth / frames(name)[0].parentNode.offsetWidth) + '%';
  const before = share('layer');
  frames('layer')[0].click();
  const zoomed = `${share('layer')} with norm at ${share('norm')} and matmul in ${frames('matmul').length} place`;
  document.querySelector('.flame div').click();
  lines.push(`layer takes ${before}, then ${zoomed}, then ${share('layer')}`);

  const figure = document.querySelector('.spreads figure');
  const bars = all('rect', figure).map((bar) => bar.textContent);
  lines.push(`${all('.spreads figure').length} histograms, the first of ${bars.join(' + ')}`);
  const [outer, label, line] = [figure, ...all('.median, line', figure)].map((each) => each.getBoundingClientRect());
  const percent = (part, whole) => Math.round(100 * part / whole) + '%';
  lines.push(`its median is labelled at ${percent(label.left - outer.left, outer.width - label.width)} ` +
             `and drawn at ${percent((line.left + line.right) / 2 - outer.left, outer.width)}`);

  Object.assign(document.querySelector('input'), {value: 'NORM'}).dispatchEvent(new Event('input'));
  const left = all('tbody tr', table).filter((row) => row.offsetHeight > 0).map((row) => row.cells[0].textContent);
  lines.push(`a search for NORM leaves ${left}, and ${all('.flame div:not(.faint)').length} frame`);
  document.body.replaceChildren(Object.assign(document.createElement('pre'), {textContent: lines.join('\n')}));
};
