// Draws each figure that the page carries, and draws it again when its data changes.

const SIGNAL = "#f5b32a";
const OUT = "#ff7079";
const guide = (color, dash) => ({ mode: "lines", hoverinfo: "skip", line: { color, dash, width: 1.5, shape: "hvh" } });
const flag = (color, symbol) => ({ mode: "markers", hoverinfo: "skip", marker: { color, symbol, size: 11 } });

const LOOKS = {
  value: { mode: "lines+markers", hoverinfo: "text", line: { color: "#7db9f7", width: 1.5 }, marker: { size: 5 } },
  center: { ...guide("#6c7a8b", "solid"), name: "centre" },
  limit: { ...guide(SIGNAL, "6px,4px"), name: "control limit" },
  tolerance: guide(OUT, "solid"),
  signal: flag(SIGNAL, "diamond"),
  held: { ...flag(OUT, "x"), name: "failed or undecided" },
};

const drawn = new WeakMap();

// Every chart spans the same parts, so that one can be read against another.
function layout(unit, [first, last]) {
  const margin = Math.max(1, (last - first) / 50);
  const axis = { gridcolor: "#262e39", zeroline: false, automargin: true };
  return {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color: "#9aa7b6", family: getComputedStyle(document.body).fontFamily, size: 13 },
    margin: { l: 56, r: 8, t: 26, b: 36 },
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom", itemclick: false },
    hoverlabel: { bgcolor: "#222a35", bordercolor: "#465364", font: { color: "#e9edf2" } },
    xaxis: { ...axis, title: { text: "seq", standoff: 4 }, tickformat: "d", range: [first - margin, last + margin] },
    yaxis: { ...axis, title: { text: unit } },
    uirevision: true, // a new part does not undo a zoom
  };
}

function draw() {
  if (!window.Plotly) return;
  for (const plot of document.querySelectorAll("[data-figure]")) {
    if (drawn.get(plot) === plot.dataset.figure) continue;
    const { traces, unit, seqs } = JSON.parse(plot.dataset.figure);
    const present = traces.filter((trace) => trace.y.some((y) => y !== null));
    const data = present.map((trace, index) => ({
      ...trace,
      ...structuredClone(LOOKS[trace.name]),
      showlegend: trace.name !== "value" && present[index - 1]?.name !== trace.name,
    }));
    Plotly.react(plot, data, layout(unit, seqs), { displayModeBar: false, responsive: true });
    if (!drawn.has(plot)) plot.on("plotly_click", ({ points }) => location.assign(`/parts/${points[0].x}`));
    drawn.set(plot, plot.dataset.figure);
  }
}

document.getElementById("plotly").addEventListener("load", draw);
document.addEventListener("redrawn", draw);
draw();
