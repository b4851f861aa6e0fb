// Draws the Plotly figures that the server describes in `data-figure`, in the page's current colours. A figure is
// drawn only while it is on or near the screen.

const dark = matchMedia("(prefers-color-scheme: dark)");
const touch = matchMedia("(pointer: coarse)");
const nearScreen = new WeakSet();
const drawn = new WeakMap();
let figures = [];
let library;

function loadPlotly() {
  return (library ??= new Promise((onload, onerror) => {
    const src = document.body.dataset.plotly;
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  }));
}

// The server names colours as "var(--name)", which Plotly cannot read.
function parse(json) {
  const theme = getComputedStyle(document.body);
  return JSON.parse(json, (key, value) => {
    const name = /color$|^1$/.test(key) && typeof value === "string" && value.match(/^var\((--[\w-]+)\)$/)?.[1];
    return name ? theme.getPropertyValue(name) : value;
  });
}

async function draw(element) {
  await loadPlotly();
  const version = `${dark.matches} ${element.clientWidth} ${element.dataset.figure}`;
  if (!nearScreen.has(element) || !element.isConnected || drawn.get(element) === version) return;
  const isNew = !drawn.has(element);
  drawn.set(element, version);
  const { data, layout } = parse(element.dataset.figure);
  layout.font.family = getComputedStyle(element).fontFamily;
  layout.width = element.clientWidth;
  layout.height = element.clientHeight;
  if (touch.matches) layout.dragmode = false; // A finger on a figure scrolls the page; the buttons zoom.
  const modeBarButtons = [["zoomIn2d", "zoomOut2d", "resetScale2d"]];
  await Plotly.react(element, data, layout, { displaylogo: false, showTips: false, modeBarButtons });
  if (isNew) {
    element.on("plotly_click", ({ points: [{ customdata: trial }] }) => {
      if (trial && !touch.matches) location.assign(`${element.dataset.trials}/${trial}`);
    });
  }
}

const visibility = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) nearScreen.add(target);
      else nearScreen.delete(target);
      draw(target);
    }
  },
  { rootMargin: "300px" },
);

export function drawFigures() {
  for (const gone of figures.filter((element) => !element.isConnected)) {
    visibility.unobserve(gone);
    if (drawn.has(gone)) Plotly.purge(gone);
  }
  figures = [...document.querySelectorAll(".figure")];
  for (const element of figures) {
    visibility.observe(element);
    draw(element);
  }
}

dark.addEventListener("change", drawFigures);
addEventListener("resize", drawFigures);
