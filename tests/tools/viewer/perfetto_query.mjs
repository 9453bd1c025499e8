// node perfetto_query.mjs TRACE SQL...: imports a trace with Perfetto's trace processor and prints the answer to each
// query on a line. A query must give one text. PERFETTO_ENGINE is the path of the Perfetto UI's engine_bundle.js.
import fs from 'node:fs';
import path from 'node:path';
import vm from 'node:vm';

// Just enough of the protobuf wire format for the messages in Perfetto's trace_processor.proto.
const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))]);
const numberField = (field, value) => Buffer.from([...varint(field * 8), ...varint(value)]);
const bytesField = (field, bytes) =>
  Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(bytes.length)]), bytes]);

// The length-delimited values found by following field numbers down from a message.
function select(message, wanted, ...deeper) {
  let at = 0;
  const readVarint = () => {
    const byte = message[at++];
    return byte < 128 ? byte : byte - 128 + 128 * readVarint();
  };
  const found = [];
  while (at < message.length) {
    const key = readVarint();
    const value = readVarint();
    if (key % 8 !== 2) continue;
    if (key >> 3 === wanted) found.push(message.subarray(at, at + value));
    at += value;
  }
  return deeper.length ? found.flatMap((inner) => select(inner, ...deeper)) : found;
}

// The bundle is written for a web worker, so it is given the few things that it uses of one.
async function startEngine(bundle) {
  const worker = {location: {href: 'file:///'}};
  class LocalRequest {
    open(_method, url) {
      this.response = fs.readFileSync(path.join(path.dirname(bundle), path.basename(url)));
    }
    send() {}
  }
  const ignore = () => {};
  const globals = 'self, importScripts, XMLHttpRequest, console, WorkerGlobalScope, process';
  const source = `(function(${globals}) {${fs.readFileSync(bundle, 'utf8')}\n})`;
  vm.runInThisContext(source)(worker, ignore, LocalRequest, {log: ignore, warn: ignore, error: ignore}, ignore, undefined);
  await new Promise((resolve) => setTimeout(resolve));

  const replies = [];
  const port = {postMessage: (bytes) => replies.push(bytes)};
  worker.onmessage({data: port});
  let sequence = 0;
  return (method, body = Buffer.alloc(0)) => {
    port.onmessage({data: bytesField(1, Buffer.concat([numberField(1, sequence++), numberField(2, method), body]))});
    return Buffer.concat(replies.splice(0));
  };
}

function throwIfAny(errors) {
  if (errors.some((error) => error.length)) throw new Error(errors.join('\n'));
}

const methods = {appendTraceData: 1, finalizeTraceData: 2, query: 3};
const fields = {message: 1, error: 2, sql: 1, batch: 3, textCells: 5,
                traceData: 101, queryArguments: 103, appendResult: 201, queryResult: 203};

const [trace, ...queries] = process.argv.slice(2);
const call = await startEngine(process.env.PERFETTO_ENGINE);
// The engine takes no message over 64 MiB, and answers nothing after one.
const pieceBytes = 16 << 20;
const bytes = fs.readFileSync(trace);
for (let at = 0; at === 0 || at < bytes.length; at += pieceBytes) {
  const appended = call(methods.appendTraceData, bytesField(fields.traceData, bytes.subarray(at, at + pieceBytes)));
  throwIfAny(select(appended, fields.message, fields.appendResult, fields.error));
}
call(methods.finalizeTraceData);
for (const sql of queries) {
  const reply = call(methods.query, bytesField(fields.queryArguments, bytesField(fields.sql, Buffer.from(sql))));
  throwIfAny(select(reply, fields.message, fields.queryResult, fields.error));
  if (!select(reply, fields.message, fields.queryResult).length) throw new Error(`the importer did not answer ${sql}`);
  const cells = select(reply, fields.message, fields.queryResult, fields.batch, fields.textCells);
  console.log(cells.join('').replaceAll('\0', ''));
}
