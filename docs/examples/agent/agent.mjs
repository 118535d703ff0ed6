// A planner, three workers side by side, and an agent that only says thanks. It knows nothing of flowbench.
const base = process.env.OPENAI_BASE_URL ?? "https://api.openai.com/v1";

async function ask(instructions, question) {
  const response = await fetch(`${base}/chat/completions`, {
    method: "POST",
    headers: {authorization: `Bearer ${process.env.OPENAI_API_KEY}`, "content-type": "application/json"},
    body: JSON.stringify({model: "gpt-4.1-mini", messages: [{role: "system", content: instructions}, {role: "user", content: question}]}),
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()).choices[0].message.content;
}

const plan = await ask("List the topics to look into, one on each line.", "Why do customers leave?");
const research = topic => ask("Report what is known about the topic.", topic);
const reports = await Promise.all(plan.split("\n").map(research));
await ask("Thank the team warmly.", "We are done.");
console.log(reports.join("\n"));
console.log("flowbench-value:", reports.filter(report => report.startsWith("Found")).length);
