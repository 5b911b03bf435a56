// Users' text enters the page only as text nodes.
const $ = (id) => document.getElementById(id);
const element = (name, ...children) => {
  const made = document.createElement(name);
  made.append(...children);
  return made;
};

async function ask(route, body) {
  const response = await fetch(`api/${route}`, { method: "POST", body });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function tell(section, message) {
  $(`${section}-status`).textContent = message.message ?? message;
  $(`${section}-status`).className = message instanceof Error ? "error" : "";
}

function marked(text, values) {
  if (!values.length) return [text];
  const escaped = values.map((value) => value.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  const whole = new RegExp(`(?<![\\p{L}\\p{N}])(${escaped.join("|")})(?!\\p{N})`, "u");
  return text.split(whole).map((part, place) => (place % 2 ? element("mark", part) : part));
}

function remarks(output) {
  return [
    output.unsupported.length && `Not in the data: ${output.unsupported.join(", ")}.`,
    output.missing.length && `Left out: ${output.missing.join(", ")}.`,
    output.rows_left_out && `${output.rows_left_out} rows did not fit. Name one to bring it in.`,
    output.sentences_left_out && `${output.sentences_left_out} sentences did not fit.`,
    output.truncated && "The text was cut at the model's limit.",
  ].filter(Boolean).join(" ");
}

// Writing about a table.

let table = null, suggestion = null, edition = 0, reading = 0, isAsking = false;
let readTitle = "", isAccepting = false;
const doubted = new Set();  // The unsupported values that were accepted.

function show(output) {
  suggestion = output?.continuation ? output : null;
  $("mirror").replaceChildren(...marked($("typed").value, [...doubted]));
  $("suggestion").replaceChildren(...marked(output?.continuation ?? "", output?.unsupported ?? []));
  document.querySelectorAll(".lit").forEach((cell) => cell.classList.remove("lit"));
  for (const { row, column } of output?.cells ?? []) {
    (row < 0 ? $("title") : $("table").rows[row].cells[column - 1]).classList.add("lit");
  }
  tell("complete", output ? remarks(output) : "");
}

// The model writes one sentence, so it is given only the one that is being typed.
function lastSentence(text) {
  const line = text.slice(text.lastIndexOf("\n") + 1);
  const sentences = new Intl.Segmenter("en", { granularity: "sentence" }).segment(`${line}A`);
  let start = 0;
  for (const { index } of sentences) {
    const isAbbreviation = /(^|[\s.])(\p{Lu}|Mrs?|Ms|Dr|Prof|St|Jr|No|vs)\.\s*$/u;
    if (!isAbbreviation.test(line.slice(0, index))) start = index;
  }
  return line.slice(start).trimStart();
}

// One request at a time: what is typed meanwhile is asked about when it returns.
async function suggest() {
  edition += 1;
  show(null);
  if (isAsking || !table) return;
  isAsking = true;
  const asked = edition, prefix = lastSentence($("typed").value);
  const slow = setTimeout(() => tell("complete", "Working…"), 1000);
  try {
    const output = await ask("complete", JSON.stringify({ table, title: $("title").value, prefix }));
    if (asked === edition) show(output);
  } catch (error) {
    if (asked === edition) tell("complete", error);
  }
  clearTimeout(slow);
  isAsking = false;
  if (asked !== edition) suggest();
}

async function open(content) {
  const own = ++reading;
  const read = await ask("table", content).catch((error) => error);
  if (own !== reading) return;
  table = read.table ?? null;
  doubted.clear();
  $("table").replaceChildren(...(table ?? []).map((row, place) =>
    element("tr", ...row.map((value) => element(place ? "td" : "th", value)))));
  if (read.title || $("title").value === readTitle) $("title").value = read.title ?? "";
  readTitle = read.title;
  $("typed").disabled = !table;
  suggest();
  if (!table && content) tell("complete", read);
}

$("pasted").addEventListener("input", () => open($("pasted").value));
$("upload").addEventListener("change", () => $("upload").files[0] && open($("upload").files[0]));
$("title").addEventListener("input", suggest);
$("typed").addEventListener("input", () => isAccepting || suggest());
$("typed").addEventListener("focus", () => ($("source").open = false));
$("typed").addEventListener("keydown", (event) => {
  if (!suggestion) return;
  if (event.key === "Escape") show(null);
  if (event.key !== "Tab" || event.shiftKey) return;
  event.preventDefault();
  const accepted = suggestion;
  accepted.unsupported.forEach((value) => doubted.add(value));
  $("typed").setSelectionRange($("typed").value.length, $("typed").value.length);
  isAccepting = true;
  document.execCommand("insertText", false, accepted.continuation);  // Which can be undone.
  isAccepting = false;
  show({ ...accepted, continuation: "" });
});

// Records.

$("write").addEventListener("click", async () => {
  $("write").disabled = true;
  $("texts").replaceChildren();
  tell("generate", "Writing…");
  try {
    const { outputs, unknown_columns: unknown } = await ask("generate", JSON.stringify({ records: $("records").value }));
    $("texts").append(...outputs.map((output) =>
      element("li", ...marked(output.text, output.unsupported), element("small", remarks(output)))));
    tell("generate", unknown.length ? `The model was not trained on: ${unknown.join(", ")}.` : "");
  } catch (error) {
    tell("generate", error);
  }
  $("write").disabled = false;
});

const models = await (await fetch("api/models")).json();
for (const kind of Object.keys(models)) $(kind).hidden = false;
$("records").placeholder = models.generate?.columns.join(",") ?? "";
