// open_in_browser.mjs TICKLINE ARGUMENT...: serves Perfetto's UI on loopback, points `tickline open` at that copy, opens
// the address that it prints in Chromium, and says what the UI loaded and what other requests get.
import {spawn} from 'node:child_process';
import {once} from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';

const root = process.env.PERFETTO_ENGINE.replace(/(web_dist).*/, '$1');
const types = {'.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.wasm': 'application/wasm'};
const probe = `const timer = setInterval(async () => {
  const engine = window.globals?.engines.values().next().value;
  if (!engine || !window.globals.state.engine?.ready) return;
  clearInterval(timer);
  const rows = await engine.query("select group_concat(name || ' for ' || dur || ' ns') as found from slice where dur > 0");
  fetch('/found?' + encodeURIComponent(rows.firstRow({found: 'str'}).found));
}, 200);`;

const ui = http.createServer((request, response) => {
  const {pathname, search} = new URL(request.url, 'http://host');
  const file = path.join(root, pathname);
  if (pathname === '/found') ui.emit('found', decodeURIComponent(search.slice(1)));
  response.setHeader('content-type', types[path.extname(file)] ?? 'text/html');
  if (pathname === '/vizviewer_info') return response.end();  // This build of the UI would otherwise ask port 9001.
  if (pathname === '/probe.js') return response.end(probe);
  if (pathname === '/') return response.end(fs.readFileSync(file + 'index.html') + '<script src=/probe.js></script>');
  if (!fs.statSync(file, {throwIfNoEntry: false})?.isFile()) return response.writeHead(404).end();
  response.end(fs.readFileSync(file));
});
await once(ui.listen(0, '127.0.0.1'), 'listening');
const origin = `http://127.0.0.1:${ui.address().port}`;

const [tickline, ...words] = process.argv.slice(2);
const server = spawn(tickline, ['open', ...words, '--ui', origin + '/?testing=1'],
                     {stdio: ['ignore', 'pipe', 'inherit'], env: {...process.env, BROWSER: '', DISPLAY: '', WAYLAND_DISPLAY: ''}});
process.on('exit', () => server.kill());
setTimeout(() => process.exit(1), 100_000).unref();
const address = String(await once(server.stdout, 'data')).trim();
const browser = spawn('chromium', [
  '--headless', '--no-sandbox', '--disable-gpu', '--no-first-run', '--no-proxy-server', '--disable-background-networking',
  '--disable-component-update', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1', '--remote-debugging-pipe',
  '--user-data-dir=' + path.resolve('profile'), address,
], {stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'], env: {...process.env, XDG_CONFIG_HOME: process.cwd()}});
console.log('the UI has: ' + await once(ui, 'found'));
browser.stdio[3].write('{"id":1,"method":"Browser.close"}\0');
await once(browser, 'exit');

const trace = address.split('url=')[1];
for (const [name, url, headers] of [
  ["the UI's origin", trace, {origin}],
  ['another origin', trace, {origin: 'https://example.org'}],
  ['no origin', trace, {}],
  ['another path', trace.replace(/\/[0-9a-f]{32}\//, `/${'0'.repeat(32)}/`), {origin}],
  ['the root', new URL('/', trace), {origin}],
]) {
  const [response] = await once(http.get(url, {headers, agent: false}), 'response');
  console.log(`${name}: ${response.resume().statusCode}`);
}
const port = Number(new URL(trace).port).toString(16).toUpperCase().padStart(4, '0');
console.log('listens on: ' + fs.readFileSync('/proc/net/tcp', 'utf8').match(`(\\w{8}):${port} 0{8}:0000 0A`)[1]);
process.exit(0);
