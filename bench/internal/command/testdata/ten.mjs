// Ten agents in a row. The argument says what each does with the text of the one before.
const names = "one two three four five six seven eight nine ten".split(" ");
const shape = process.argv[2];
const steps = shape === "mixed" ? "chain judge serial serial unread twice stamp judge chain unread".split(" ") : names.map(() => shape);

async function ask(agent, system, text) {
  const messages = [{ role: "system", content: `You are number ${agent}. ${system}` }, { role: "user", content: text }];
  const response = await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", {
    method: "POST", headers: { "Flowbench-Agent": agent }, body: JSON.stringify({ model: "m", messages }),
  });
  return (await response.json()).choices[0].message.content;
}

const question = "question " + process.env.FLOWBENCH_ARRIVAL;
let text = question;
for (const [i, step] of steps.entries()) {
  const agent = names[i];
  if (step === "chain") text = await ask(agent, "", text);
  if (step === "serial") text += await ask(agent, "", question);
  if (step === "unread") await ask(agent, "", text);
  if (step === "twice") text = (await ask(agent, "", text)) + (await ask(agent, "", text));
  if (step === "stamp") text = await ask(agent, new Date().toISOString() + " Keep to the rules.".repeat(500), text);
  if (step === "judge" && (await ask(agent, "Say PASS or FAIL.", text)) !== "PASS") process.exit(1);
}
console.log(text);
