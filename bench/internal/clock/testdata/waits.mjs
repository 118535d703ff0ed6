// Each kind of wait in Node. It prints what it saw and when, as waits.c does.
import {execFile, execFileSync} from "node:child_process";
import {once} from "node:events";
import http from "node:http";
import {setTimeout as sleep} from "node:timers/promises";
import {Worker} from "node:worker_threads";

const server = http.createServer((request, response) => request.url === "/slow" ? setTimeout(() => response.end("ok"), 200) : request.url === "/" && response.end());
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}`;
await fetch(url); // its first use takes CPU time
const worker = new Worker(`const {parentPort} = require("worker_threads"); parentPort.on("message", () => setTimeout(() => parentPort.postMessage(1), 200)); parentPort.postMessage(0)`, {eval: true});
await once(worker, "message");

const began = performance.now(), date = Date.now();
const say = (...words) => console.log((performance.now() - began).toFixed(3), ...words);
await sleep(200);
say("timeout", Math.round((Date.now() - date) / 200));
const interval = setInterval(() => say("interval"), 400);
await sleep(1000);
clearInterval(interval);
say("atomics", Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200));
worker.postMessage(0);
await once(worker, "message");
say("worker");
say("fetch", await (await fetch(url + "/slow")).text());
say("abort", await fetch(url + "/never", {signal: AbortSignal.timeout(200)}).catch(error => error.name));
execFileSync("sleep", ["0.2"]);
say("child");
await sleep(0);
say("killed", await new Promise(resolve => execFile("sleep", ["9"], {timeout: 200}, error => resolve(error.signal))));
process.exit(0);
