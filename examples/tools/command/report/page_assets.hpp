// The style and the script that every page carries. Users' text reaches the script only through the DOM.
#pragma once

namespace tickline::command {

constexpr const char* page_style = R"css(
:root { color-scheme: light dark; --line: #8884; --faint: #8881; --bar: #4a86c5; }
body { font: 14px/1.45 system-ui, sans-serif; margin: 1.5em 2em; }
h1 { font-size: 1.4em; overflow-wrap: anywhere; }
h2 { font-size: 1.1em; margin: 1.4em 0 .4em; }
.warning { border-left: 4px solid #d9822b; background: #d9822b22; padding: .4em .8em; }
p { margin: .4em 0; }
.verdict { font-size: 1.15em; border-left: 4px solid #888; padding: .4em .8em; }
.good { background: #2e9e4f2a; border-color: #2e9e4f; }
.bad { background: #d9363e2a; border-color: #d9363e; }
.unsure { background: #d9b02b2a; border-color: #d9b02b; }
input { font: inherit; margin-top: 1em; padding: .25em .5em; width: 20em; max-width: 90%; }
.bar { min-width: 12em; background: linear-gradient(90deg, #4a86c566 var(--size), transparent 0); }
.rows { max-height: 26em; overflow: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; min-width: 60%; }
th, td { padding: .15em .6em; text-align: right; white-space: pre; border-bottom: 1px solid var(--line); }
th { position: sticky; top: 0; background: Canvas; }
th button { all: unset; cursor: pointer; outline: revert; }
th[aria-sort=ascending] button::after { content: " \25B4"; }
th[aria-sort=descending] button::after { content: " \25BE"; }
tbody tr:hover { background: var(--faint); }
.words { text-align: left; max-width: 50em; overflow: hidden; text-overflow: ellipsis; }
.flame { position: relative; overflow: hidden; }
.flame div { position: absolute; height: 21px; line-height: 21px; font-size: 12px; color: #000; text-indent: 4px;
  white-space: pre; overflow: hidden; text-overflow: ellipsis; cursor: pointer; box-shadow: inset -1px 0 Canvas; }
.spreads { display: grid; grid-template-columns: repeat(auto-fill, minmax(17em, 1fr)); gap: 1em 2em; }
figure { margin: 0; }
figcaption { white-space: pre; overflow: hidden; text-overflow: ellipsis; }
figure svg { width: 100%; height: 48px; display: block; fill: var(--bar); border-bottom: 1px solid #888; }
figure p { display: flex; justify-content: space-between; margin: 0; font-size: 12px; opacity: .75; }
figure line { stroke: #d9822b; vector-effect: non-scaling-stroke; }
.median { display: block; position: relative; width: max-content; font-size: 12px; color: #d9822b; }
.flame .faint { opacity: .25; }
.steps { position: relative; margin-left: 8em; max-width: 70em; }
.steps svg { height: 140px; }
.steps .range { opacity: .4; }
.steps > span { position: absolute; right: 100%; margin: -.7em .5em 0; font-size: 12px; white-space: pre; }
)css";

constexpr const char* page_script = R"js(
for (const button of document.querySelectorAll('th button')) button.onclick = () => {
  const head = button.parentNode, body = head.closest('table').tBodies[0];
  const isText = head.classList.contains('words');
  const rises = head.ariaSort ? head.ariaSort === 'descending' : isText;
  for (const other of head.parentNode.cells) other.ariaSort = null;
  head.ariaSort = rises ? 'ascending' : 'descending';
  const compare = isText ? new Intl.Collator(undefined, {numeric: true}).compare : (left, right) => left - right;
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[head.cellIndex];
    return {row, key: isText ? cell.textContent : cell.dataset.value};
  });
  keyed.sort((left, right) => !left.key - !right.key || (rises ? 1 : -1) * compare(left.key ?? 0, right.key ?? 0));
  for (const {row} of keyed) body.append(row);
};
document.querySelector('input').oninput = ({target}) => {
  const lacks = (each) => !each.textContent.toLowerCase().includes(target.value.toLowerCase());
  for (const row of document.querySelectorAll('tbody tr')) row.hidden = [...row.querySelectorAll('.words')].every(lacks);
  for (const figure of document.querySelectorAll('.spreads figure')) figure.hidden = lacks(figure.firstChild);
  for (const frame of document.querySelectorAll('.flame div')) frame.classList.toggle('faint', lacks(frame));
};
for (const flame of document.querySelectorAll('.flame')) flame.onclick = ({target}) => {
  const {from, size} = (target === flame ? flame.firstElementChild : target).dataset;
  for (const frame of flame.children) {
    const left = Math.max(0, (frame.dataset.from - from) / size);
    const right = Math.min(1, (frame.dataset.from - from + +frame.dataset.size) / size);
    frame.hidden = right <= left;
    frame.style.left = 100 * left + '%';
    frame.style.width = 100 * (right - left) + '%';
  }
};
)js";

}  // namespace tickline::command
