// Highlights the curve that the pointer is on, and switches curves without a reload.
import { labelCells } from "./tables.js";

const NEAR_PIXELS = 14;

function highlight(chart, position) {
  for (const part of chart.querySelectorAll("[data-curve]")) {
    part.classList.toggle("faded", position !== undefined && part.dataset.curve !== position);
  }
}

/** Returns the position of the curve that passes nearest to a point of the screen, if one is near. */
function curveAt(chart, x, y) {
  let nearest = { distance: NEAR_PIXELS };
  for (const line of chart.querySelectorAll("g[data-curve] > polyline")) {
    if (!line.checkVisibility()) continue;
    const toScreen = line.getScreenCTM();
    const points = [...line.points].map((point) => point.matrixTransform(toScreen));
    const after = points.findIndex((point) => point.x >= x);
    if (after < 1) continue;
    const [from, to] = points.slice(after - 1);
    const distance = Math.abs(from.y + ((to.y - from.y) * (x - from.x)) / (to.x - from.x) - y);
    if (distance < nearest.distance) nearest = { distance, curve: line.parentNode.dataset.curve };
  }
  return nearest.curve;
}

document.addEventListener("pointermove", ({ target, clientX, clientY }) => {
  const named = target.closest("[data-curve]")?.dataset.curve;
  for (const chart of document.querySelectorAll("figure.chart")) {
    const isInRanking = target.closest("#ranking") && chart.closest("#curves");
    if (chart.contains(target)) highlight(chart, named ?? curveAt(chart, clientX, clientY));
    else highlight(chart, isInRanking ? named : undefined);
  }
});

let latestRequest;

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-swap]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const request = (latestRequest = fetch(link.href).then((response) => response.text()));
  const page = new DOMParser().parseFromString(await request.catch(() => ""), "text/html");
  if (request !== latestRequest) return;
  if (!page.querySelector("#ranking")) return location.assign(link.href);

  const anchor = link.closest("section").id;
  const top = () => document.getElementById(anchor).getBoundingClientRect().top;
  const before = top();
  for (const part of ["form.filters", "#curves", "#ranking", "#cost"]) {
    document.querySelector(part)?.replaceWith(page.querySelector(part));
  }
  labelCells(document);
  scrollBy(0, top() - before);
  history.replaceState(null, "", link.pathname + link.search);
  document.querySelector(`a[data-swap="${link.dataset.swap}"]`)?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("swapped"));
});
