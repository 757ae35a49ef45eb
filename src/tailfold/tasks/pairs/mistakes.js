// How page.js lists a pair model's documents: marked clauses, beside the heat map of JCB's figure 4.
const PAGE = 5;
const CSV_HEADER = ["id", "gold", "predicted", "clauses"];

const csvRow = (item) => [item.id, ...[item.gold, item.predicted, item.clauses].map((value) => JSON.stringify(value))];
const searchable = (item) => `${item.id} ${item.clauses.join(" ")}`;
const lacks = (pairs, others) => pairs.some((pair) => !others.some((other) => `${other}` === `${pair}`));

function kindsOf(item) {
  const kinds = [lacks(item.gold, item.predicted) && "missed", lacks(item.predicted, item.gold) && "false alarm"];
  return kinds.some(Boolean) ? kinds.filter(Boolean) : ["right"];
}

const matches = (item, kind) => !kind || kindsOf(item).includes(kind);

function marks(pairs, number) {
  const emotion = pairs.some(([e]) => e === number) ? [element("mark", "emotion", "emotion")] : [];
  const causes = pairs.filter(([, c]) => c === number).map(([e]) => element("mark", `cause of ${e}`, "cause"));
  return element("td", [...emotion, ...causes]);
}

function heatMap(item) {
  const size = item.clauses.length;
  const z = item.clauses.map(() => Array(size).fill(0));
  item.scores.forEach(([emotion, cause, score]) => (z[emotion - 1][cause - 1] = score));
  const axis = { dtick: Math.ceil(size / 12), showgrid: false, zeroline: false, fixedrange: true };
  const hovertemplate = "emotion %{y}, cause %{x}: %{z}<extra></extra>";
  const outline = ([e, c]) => ({ type: "rect", x0: c - 0.5, x1: c + 0.5, y0: e - 0.5, y1: e + 0.5, line: { color: "#e07b00" } });
  return {
    data: [{ type: "heatmap", z, x0: 1, y0: 1, zmin: 0, zmax: 1, hovertemplate, colorbar: { thickness: 8 },
             colorscale: [[0, "#f3f6fa"], [1, "#12437a"]] }],
    layout: { height: 290, margin: { l: 45, r: 0, t: 5, b: 40 }, shapes: item.gold.map(outline),
              xaxis: { ...axis, title: { text: "cause (gold pairs outlined)" } },
              yaxis: { ...axis, title: { text: "emotion" }, autorange: "reversed" } },
  };
}

function show(item, list) {
  const heading = element("tr", ["", "clause", "gold", "predicted"].map((name) => element("th", name)));
  const rows = item.clauses.map((clause, index) =>
    element("tr", [element("td", index + 1), element("td", clause, "text"), marks(item.gold, index + 1), marks(item.predicted, index + 1)]));
  const text = element("div", [element("h3", `${item.id}: ${kindsOf(item).join(", ")}`), element("table", [heading, ...rows])]);
  const map = element("div", []);
  list.append(element("article", [text, map]));
  plot(map, heatMap(item));
}
