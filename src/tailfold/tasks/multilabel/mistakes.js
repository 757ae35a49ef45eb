// How page.js lists a multi-label model's mistakes.
const PAGE = 25;
const CSV_HEADER = ["id", "label", "mistake", "score", "text", "gold"];
const labelChoice = document.getElementById("label");
[...new Set(ITEMS.map((item) => item.label))].sort().forEach((label) => labelChoice.add(new Option(label, label)));

const csvRow = (item) => CSV_HEADER.map((column) => item[column]);
const searchable = (item) => `${item.id} ${item.text}`;
const matches = (item, kind) => (!kind || item.mistake === kind) && (!labelChoice.value || item.label === labelChoice.value);

function show(item, list) {
  const classes = { score: "number", text: "text" };
  const shown = { ...item, score: item.score.toFixed(3) };
  list.append(element("tr", CSV_HEADER.map((column) => element("td", shown[column], classes[column]))));
}
