function draw(chart) {
  if (chart.data) return;
  const { data, layout } = JSON.parse(chart.firstElementChild.textContent);
  // The buttons are listed so that none of them can send the data anywhere.
  const modeBarButtons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
  Plotly.newPlot(chart, data, layout, { responsive: true, displaylogo: false, modeBarButtons });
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

addEventListener("beforeprint", () => {
  document.querySelectorAll("details:has(table)").forEach((table) => (table.open = true));
  unfolded().forEach(draw);
});

function sortKey(cell) {
  if (!cell.classList.contains("number")) return cell.textContent;
  const value = parseFloat(cell.textContent.replace(/[<,]/g, ""));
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
