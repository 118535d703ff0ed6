// The workflows of streams/main.go, one every second, and with no child process.
import {setTimeout as sleep} from "node:timers/promises";

async function stream(model, content) {
  const body = JSON.stringify({model, stream: true, messages: [{role: "user", content}]});
  await (await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {method: "POST", body})).text();
}

async function workflow(n) {
  await stream("large", `Plan ${n}`);
  await Promise.all([0, 1, 2].map(part => stream("small", `Work on ${n} ${part}`).then(() => sleep(250))));
  await stream("large", `Judge ${n}`);
}

for (let n = 0; n < 300; n++) {
  workflow(n);
  await sleep(1000);
}
