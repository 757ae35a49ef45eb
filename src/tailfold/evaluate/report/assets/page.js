// Users' text reaches the page only through textContent, so markup in it stays text.
function element(tag, content, className) {
  const made = document.createElement(tag);
  if (Array.isArray(content)) made.append(...content);
  else made.textContent = content;
  if (className) made.className = className;
  return made;
}

function plot(target, figure) {
  Plotly.newPlot(target, figure.data, figure.layout, { displayModeBar: false, responsive: true });
}

function csvCell(value) {
  // A leading apostrophe keeps a spreadsheet from running a text as a formula.
  const text = String(value).replace(/^[=+\-@\t\r]/, "'$&");
  return `"${text.replaceAll('"', '""')}"`;
}

const byId = (id) => document.getElementById(id);
let matching = [];

function showMore() {
  const list = byId("items");
  matching.slice(list.children.length, list.children.length + PAGE).forEach((item) => show(item, list));
  byId("more").hidden = list.children.length >= matching.length;
}

function filter() {
  const words = byId("search").value.trim().toLowerCase();
  const kind = byId("kind").value;
  matching = ITEMS.filter((item) => matches(item, kind) && searchable(item).toLowerCase().includes(words));
  byId("count").textContent = `${matching.length} match`;
  document.querySelectorAll("#items .js-plotly-plot").forEach((old) => Plotly.purge(old));
  byId("items").replaceChildren();
  showMore();
}

function save() {
  const lines = [CSV_HEADER, ...matching.map(csvRow)].map((row) => row.map(csvCell).join(","));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff" + lines.join("\r\n") + "\r\n"], { type: "text/csv" }));
  link.download = "mistakes.csv";
  link.click();
}

document.querySelectorAll(".chart").forEach((target, index) => plot(target, CHARTS[index]));
document.querySelectorAll(".controls input, .controls select").forEach((control) => (control.oninput = filter));
byId("more").onclick = showMore;
byId("save").onclick = save;
filter();
