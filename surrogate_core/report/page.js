const PAPER_WIDTH = 1080; // as in the style sheet
const phone = matchMedia("screen and (max-width: 800px)");
let isPrinting = false;

function draw(chart) {
  const form = isPrinting ? "paper" : phone.matches ? "phone" : "desk";
  if (chart.form === form) return;
  const figure = JSON.parse((chart.source ??= chart.firstElementChild.textContent));
  const layout = form === "phone" ? figure.phone : figure.layout;
  if (isPrinting) layout.width = PAPER_WIDTH * (chart.closest(".single") ? 0.49 : 1);
  chart.form = form;
  chart.style.height = `${layout.height}px`;
  const start = structuredClone(layout);
  // The buttons are listed so that none of them can send the data anywhere.
  const modeBarButtons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
  Plotly.newPlot(chart, figure.data, layout, { responsive: true, displaylogo: false, modeBarButtons });
  chart.on("plotly_relayout", (change) => retick(chart, start, change));
}

// Ticks that were chosen for the whole range would leave a zoomed axis without numbers.
function retick(chart, start, change) {
  const update = {};
  for (const [name, axis] of Object.entries(start)) {
    if (!axis.dtick && !axis.tickvals) continue;
    if (axis.fixedrange || !Object.keys(change).some((key) => key.startsWith(`${name}.`) && key.includes("range"))) continue;
    const isWhole = change[`${name}.autorange`] || (axis.range && String(chart.layout[name].range) === String(axis.range));
    update[`${name}.dtick`] = (isWhole && axis.dtick) || null;
    update[`${name}.tickvals`] = (isWhole && axis.tickvals) || null;
  }
  if (Object.keys(update).length) Plotly.relayout(chart, update);
}

// Charts near the screen are drawn at once, and the others one by one, so the page never freezes.
const charts = [...document.querySelectorAll(".chart")];
const unfolded = () => charts.filter((chart) => !chart.data && !chart.closest("details:not([open])"));
const watcher = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && draw(entry.target)),
  { rootMargin: "300px" },
);
charts.forEach((chart) => watcher.observe(chart));
setTimeout(function drawNext() {
  const [next] = unfolded();
  if (!next) return;
  draw(next);
  setTimeout(drawNext, 50);
}, 50);

const redraw = () => charts.filter((chart) => chart.data).forEach(draw);
phone.addEventListener("change", redraw);

let folded = [];
addEventListener("beforeprint", () => {
  isPrinting = true;
  folded = [...folded, ...document.querySelectorAll("details:not([open])")];
  folded.forEach((fold) => (fold.open = true));
  charts.forEach(draw);
});
addEventListener("afterprint", () => {
  isPrinting = false;
  redraw();
  folded.splice(0).forEach((fold) => (fold.open = false));
});

// A link to a fold opens it.
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", () => (document.getElementById(decodeURIComponent(link.hash.slice(1))).open = true));
}

function sortKey(cell) {
  if (!cell.classList.contains("number")) return cell.textContent;
  const value = parseFloat(cell.textContent.replace(/[<>,]/g, ""));
  return Number.isNaN(value) ? Number.MAX_VALUE : value; // failed and pending go last
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
    rows.sort(([a], [b]) => sign * (a.localeCompare ? a.localeCompare(b, "en", { numeric: true }) : a - b));
    body.append(...rows.map(([, row]) => row));
  });
}
