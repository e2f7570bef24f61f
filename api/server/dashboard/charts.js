// Chart.js, in the page's colours.
import {element, note} from "./dom.js";

export const colour = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const palette = index => [colour("accent"), "#e07b28", "#2a9d78", "#a05bc4", "#d0507e", "#8a8f1e"][index % 6];

export function series(label, data, stroke, style = {}) {
  return {label, data, borderColor: stroke, backgroundColor: stroke, borderWidth: 2, pointRadius: 3, ...style};
}

export const axis = (text, options = {}) => ({title: {display: true, text}, ...options});

// Times that span more than a factor of ten are easier to read on a logarithmic axis.
export function timeAxis(times) {
  const wide = Math.max(...times) > 10 * Math.min(...times);
  return axis("µs", {type: wide ? "logarithmic" : "linear", ticks: {maxTicksLimit: 8}});
}

// A point may carry a `caption`, for its tooltip.
export function chart(description, datasets, scales) {
  if (!window.Chart) {
    return note("Charts need Chart.js, which was missing when tuner was built. Run tools/setup, and build again.");
  }
  Chart.defaults.color = colour("muted");
  Chart.defaults.borderColor = colour("line");
  Chart.defaults.font.family = "system-ui, sans-serif";

  const canvas = element("canvas", {role: "img", "aria-label": description});
  const frame = element("div", {class: "chart"}, canvas);
  const plugins = {
    legend: {display: datasets.length > 1, align: "end", labels: {boxWidth: 14, boxHeight: 2}},
    tooltip: {callbacks: {afterLabel: point => point.raw.caption}},
  };
  const options = {animation: false, maintainAspectRatio: false, locale: "en", scales, plugins};
  new Chart(canvas, {type: "line", data: {datasets}, options});
  return frame;
}

// Chart.js holds on to a chart until it is told to let go.
export function releaseCharts(container) {
  for (const canvas of container.querySelectorAll("canvas")) {
    Chart.getChart(canvas)?.destroy();
  }
}
