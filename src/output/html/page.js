/* SPDX-License-Identifier: MIT */
/*
 * Draws the report from the JSON in #data. Tenants choose the names in it, so a name reaches the
 * page only as text, and indexes only a Map.
 */
"use strict";

const MAX_TABLE_ROWS = 500;
const MAX_FRAMES = 5000;
const MIN_FRAME_SHARE = 0.001;
const MIN_LABELLED_SHARE = 0.02;
const HUES = [215, 25, 150, 275, 355, 185, 48, 95, 320, 245];
const UNKNOWN = "-";

/* Numbers */

function isKnown(value) {
  return value !== null && value !== undefined;
}

function add(sum, value) {
  return isKnown(value) ? (sum || 0) + value : sum;
}

function scaled(value, base, units) {
  let unit = 0;
  for (; Math.abs(value) >= base && unit < units.length - 1; unit++) {
    value /= base;
  }
  return `${value.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

function orUnknown(format) {
  return value => (isKnown(value) ? format(value) : UNKNOWN);
}

const COUNT_FORMAT = new Intl.NumberFormat("en-US");
const plain = orUnknown(String);
const count = orUnknown(value => COUNT_FORMAT.format(value));
const bytes = orUnknown(value => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]));
const nanoseconds = orUnknown(value => scaled(value, 1000, ["ns", "\u00b5s", "ms", "s"]));
const seconds = orUnknown(value => `${Number(value.toFixed(value < 10 ? 3 : 1))} s`);
const percent = orUnknown(value => `${value.toFixed(1)}%`);

const UNITS = new Map([
  ["count", count],
  ["bytes", bytes],
  ["percent", percent],
  ["nanoseconds", nanoseconds],
  ["seconds", seconds],
  ["count_rate", orUnknown(value => `${count(value)}/s`)],
  ["byte_rate", orUnknown(value => `${bytes(value)}/s`)],
]);

/* Metrics */

/* The data lists the metrics in column order, and views/timeline.c says what it tells of each. */
function readMetrics(data) {
  return data.metrics.map(metric => ({ ...metric, format: UNITS.get(metric.unit) || plain }));
}

/* The first of `metrics` that has something to show. */
function leadingMetric(metrics, records) {
  return metrics.find(metric => records.some(record => record[metric.name] > 0)) || metrics[0];
}

/* Elements */

function byId(id) {
  return document.getElementById(id);
}

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) {
    node.className = className;
  }
  node.append(...children);
  return node;
}

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.textContent = text;
  return node;
}

function entry(tag, name, value, hue) {
  const node = element(tag, "entry", element("span", "name", name), element("span", "", value));
  if (isKnown(hue)) {
    node.prepend(element("span", "swatch"));
    node.style.setProperty("--hue", hue);
  }
  return node;
}

function showTooltip(event, title, entries) {
  const tooltip = byId("tooltip");
  const view = document.documentElement;
  const gap = 14;
  const place = (at, size, limit) =>
    `${Math.max(0, at + gap + size > limit ? at - gap - size : at + gap)}px`;

  tooltip.replaceChildren(element("b", "", title), ...entries);
  tooltip.hidden = false;
  tooltip.style.left = "0";
  tooltip.style.left = place(event.clientX, tooltip.offsetWidth, view.clientWidth);
  tooltip.style.top = place(event.clientY, tooltip.offsetHeight, view.clientHeight);
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

/* Gives a name the same hue in every chart. */
function makePalette() {
  const hues = new Map();
  return name => {
    if (!hues.has(name)) {
      hues.set(name, HUES[hues.size % HUES.length]);
    }
    return hues.get(name);
  };
}

/* Summary */

function definition(term, value, className = "") {
  return element("div", className, element("dt", "", term), element("dd", "", value));
}

function showAlerts(summary) {
  const warnings = summary.warnings || [];
  const causes = ["lost", "missed"]
    .filter(name => summary[name] > 0)
    .map(name => `${count(summary[name])} events ${name}`);

  if (summary.missing_percent) {
    causes.push(`${summary.missing_percent.toPrecision(2)}% of all`);
  }
  byId("incomplete").hidden = summary.complete !== false;
  byId("incomplete").textContent =
    `This capture is incomplete${causes.length ? ": " : ""}${causes.join(", ")}. ` +
    "Totals may be too low, and live figures wrong either way.";
  byId("warnings").hidden = !warnings.length;
  byId("warnings").replaceChildren(...warnings.map(warning => element("li", "", warning)));
}

function showSummary(summary) {
  const frees = summary.all_frees_seen ? "all frees seen" : "some frees may be unseen";

  document.title = `kmem ${summary.host || "report"}`;
  byId("host").textContent = summary.host || "report";
  byId("facts").textContent = [
    summary.kernel && `Linux ${summary.kernel}`,
    isKnown(summary.duration) && seconds(summary.duration),
    summary.domain && `domain ${summary.domain}`,
    summary.source && `source ${summary.source}`,
    isKnown(summary.live_bytes) && frees,
  ].filter(Boolean).join(" \u00b7 ");
  showAlerts(summary);
  if (isKnown(summary.held_bytes)) {
    byId("totals").append(
      definition("Held", bytes(summary.held_bytes)),
      definition("Reclaimable", bytes(summary.reclaimable_bytes)),
      definition("All memory", bytes(summary.mem_total)));
  }
  if (isKnown(summary.allocs) || !isKnown(summary.held_bytes)) {
    byId("totals").append(
      definition("Live at the end", bytes(summary.live_bytes)),
      definition("Allocated", bytes(summary.bytes_alloc)),
      definition("Allocations", count(summary.allocs)),
      definition("Events", count(summary.records)),
      definition("Lost", count(summary.lost), summary.lost > 0 ? "bad" : ""),
      definition("Missed", count(summary.missed), summary.missed > 0 ? "bad" : ""));
  } else {
    byId("timeline-section").hidden = true;
    byId("flame-title").textContent = "Holders";
  }
  for (const [name, value] of Object.entries(summary)) {
    if (name !== "warnings") {
      const text = value instanceof Object ? JSON.stringify(value) : plain(value);
      byId("details").append(definition(name, text));
    }
  }
}

function showMergedCaches(caches) {
  byId("merged").hidden = !caches.length;
  byId("merged-caches").append(
    ...caches.map(({ cache, aliases }) => definition(cache, aliases.replaceAll(",", ", "))));
}

/* Timeline */

/* A round step that divides `range` into at most `parts`. */
function tickStep(range, parts) {
  const power = 10 ** Math.floor(Math.log10(range / parts));
  return [1, 2, 5, 10].find(factor => factor * power * parts >= range) * power;
}

function byteTickStep(range, parts) {
  const unit = 1024 ** Math.floor(Math.log2(range) / 10);
  return Math.max(1, tickStep(range / unit, parts) * unit);
}

class Timeline {
  constructor(rows, key, duration, hueOf) {
    this.svg = byId("timeline");
    this.duration = duration;
    this.lines = rows.map(row => {
      const name = key ? plain(row[key]) : "all";
      return { name, hue: hueOf(name), live: row.live_bytes, series: row.series || [] };
    });
    this.steps = Math.max(0, ...this.lines.map(line => line.series.length));
    if (!this.steps || !(duration > 0)) {
      byId("timeline-body").hidden = true;
      byId("timeline-note").textContent = "This capture gives no live bytes over time.";
      return;
    }
    byId("legend").replaceChildren(...this.lines.map(line => this.legendEntry(line)));
    this.svg.addEventListener("mousemove", event => this.point(event));
    this.svg.addEventListener("mouseleave", () => {
      this.cursor.remove();
      hideTooltip();
    });
    new ResizeObserver(() => this.draw()).observe(byId("timeline-body"));
    this.draw();
  }

  legendEntry(line) {
    const item = entry("li", line.name, bytes(line.live), line.hue);
    const single = on => this.lines.forEach(
      other => other.path.classList.toggle("faded", on && other !== line));

    item.title = line.name;
    item.addEventListener("mouseenter", () => single(true));
    item.addEventListener("mouseleave", () => single(false));
    return item;
  }

  x(time) {
    return this.box.left + (this.box.right - this.box.left) * time / this.duration;
  }

  y(value) {
    return this.box.bottom - (this.box.bottom - this.box.top) * value / this.ceiling;
  }

  /* A value is taken at the end of its step. */
  timeOf(index) {
    return this.duration * (index + 1) / this.steps;
  }

  draw() {
    const { width, height } = this.svg.getBoundingClientRect();
    const peak = Math.max(1, ...this.lines.map(line => Math.max(...line.series)));
    const step = byteTickStep(peak, 5);

    this.box = { left: 76, right: width - 24, top: 10, bottom: height - 24 };
    this.ceiling = Math.ceil(peak / step) * step;
    this.cursor = shape("line", { class: "cursor", y1: this.box.top, y2: this.box.bottom });
    this.svg.replaceChildren();
    this.drawAxes(step, tickStep(this.duration, Math.max(2, width / 90)));
    for (const line of this.lines) {
      line.path = shape("path", { d: this.outline(line.series) });
      line.path.style.setProperty("--hue", line.hue);
      this.svg.append(line.path);
    }
  }

  drawAxes(byteStep, timeStep) {
    const { left, right, bottom } = this.box;

    for (let tick = 0; tick <= Math.round(this.ceiling / byteStep); tick++) {
      const y = this.y(tick * byteStep);
      this.svg.append(
        shape("line", { x1: left, x2: right, y1: y, y2: y }),
        shape("text", { x: left - 8, y: y + 4, "text-anchor": "end" }, bytes(tick * byteStep)));
    }
    for (let tick = 0; tick * timeStep <= this.duration; tick++) {
      const x = this.x(tick * timeStep);
      this.svg.append(
        shape("line", { x1: x, x2: x, y1: bottom, y2: bottom + 5 }),
        shape("text", { x, y: bottom + 19, "text-anchor": "middle" }, seconds(tick * timeStep)));
    }
  }

  /* An unknown value leaves a gap, and "h0" makes a value between two gaps show as a dot. */
  outline(series) {
    return series.map((value, index) => {
      const verb = isKnown(series[index - 1]) ? "L" : "M";
      return isKnown(value) ? `${verb}${this.x(this.timeOf(index))},${this.y(value)}h0` : "";
    }).join("");
  }

  point(event) {
    const { left, right } = this.box;
    const share = (event.clientX - this.svg.getBoundingClientRect().left - left) / (right - left);
    const index = Math.min(this.steps, Math.max(1, Math.round(share * this.steps))) - 1;
    const time = this.timeOf(index);

    this.cursor.setAttribute("transform", `translate(${this.x(time)})`);
    this.svg.append(this.cursor);
    showTooltip(event, seconds(time),
      this.lines.map(line => entry("div", line.name, bytes(line.series[index]), line.hue)));
  }
}

/* Flame graph */

function makeNode(name, parent, isKey) {
  const depth = parent ? parent.depth + 1 : 0;
  return { name, parent, isKey, depth, children: new Map(), sums: [], partial: [] };
}

function buildTree(paths, keys, metrics) {
  const root = makeNode("all", null, true);
  /* A stack ends at the call site, so that would repeat it too. */
  const stackKeys = keys.filter(key => !key.in_frames && key.name !== "callsite");

  for (const path of paths) {
    const frames = path.frames ? path.frames.split(";") : [];
    const labels = (frames.length ? stackKeys : keys).map(key => plain(path[key.name]));
    let node = root;

    [...labels, ...frames].forEach((name, level) => {
      if (!node.children.has(name)) {
        node.children.set(name, makeNode(name, node, level < labels.length));
      }
      node = node.children.get(name);
    });
    const weights = metrics.map(metric => path[metric.name]);
    for (; node; node = node.parent) {
      for (let index = 0; index < weights.length; index++) {
        node.sums[index] = add(node.sums[index], weights[index]);
        node.partial[index] = node.partial[index] || !isKnown(weights[index]);
      }
    }
  }
  return root;
}

class FlameGraph {
  constructor(paths, keys, metrics, hueOf) {
    const leading = leadingMetric(metrics, paths);

    this.metrics = metrics;
    this.root = buildTree(paths, keys, metrics);
    this.focus = this.root;
    this.hueOf = hueOf;
    this.select = byId("flame-metric");
    this.search = byId("flame-search");

    metrics.forEach((metric, index) => {
      const option = new Option(metric.name, metric.name);
      option.disabled = !isKnown(this.root.sums[index]);
      option.hidden = metric !== leading && this.root.sums[index] === 0;
      this.select.append(option);
    });
    this.select.value = leading.name;
    this.select.addEventListener("change", () => this.draw());
    this.search.addEventListener("input", () => this.draw());
    byId("flame-reset").addEventListener("click", () => {
      this.search.value = "";
      this.zoom(this.root);
    });
    byId("flame").addEventListener("mouseleave", hideTooltip);
    this.draw();
  }

  weight(node) {
    return node.sums[this.metricIndex] || 0;
  }

  /* A sum that lacks the paths whose value is unknown is a lower bound. */
  sumText(node, index) {
    const bound = node.partial[index] && isKnown(node.sums[index]) ? "\u2265 " : "";
    return bound + this.metrics[index].format(node.sums[index]);
  }

  matches(node) {
    return this.query !== "" && node !== this.root && node.name.toLowerCase().includes(this.query);
  }

  /* Counts a path once, however many of its frames match, and whether or not they are drawn. */
  matchedWeight(node) {
    let sum = 0;
    if (this.matches(node)) {
      return this.weight(node);
    }
    node.children.forEach(child => (sum += this.matchedWeight(child)));
    return sum;
  }

  zoom(node) {
    this.focus = node;
    hideTooltip();
    this.draw();
    byId("flame").querySelector(".focus").focus({ preventScroll: true });
  }

  /* Breadth first, so that the limit on frames cuts the deepest levels and no whole branch. */
  layOut() {
    const total = this.weight(this.focus);
    const boxes = [{ node: this.focus, left: 0, width: 1 }];

    for (const box of boxes) {
      let left = box.left;
      const children = [...box.node.children.values()]
        .filter(child => this.weight(child) / total >= MIN_FRAME_SHARE)
        .sort((a, b) => this.weight(b) - this.weight(a));
      for (const node of children) {
        if (boxes.length === MAX_FRAMES) {
          return boxes;
        }
        const width = this.weight(node) / total;
        boxes.push({ node, left, width });
        left += width;
      }
    }
    return boxes;
  }

  draw() {
    this.metricIndex = this.select.selectedIndex;
    this.query = this.search.value.trim().toLowerCase();
    while (this.focus.parent && !this.weight(this.focus)) {
      this.focus = this.focus.parent;
    }

    const boxes = this.layOut();
    byId("flame-note").textContent = this.describe(boxes.length === MAX_FRAMES);
    byId("flame").style.setProperty("--rows", boxes[boxes.length - 1].node.depth + 1);
    for (let node = this.focus.parent; node; node = node.parent) {
      boxes.unshift({ node, left: 0, width: 1 });
    }
    byId("flame").replaceChildren(...boxes.map(box => this.frame(box)));
  }

  describe(cut) {
    const metric = this.metrics[this.metricIndex];
    const total = this.weight(this.focus);
    const parts = [];

    if (!total) {
      return `No ${metric.name} to show.`;
    }
    if (this.query) {
      const matched = this.matchedWeight(this.focus);
      const share = percent(100 * matched / total);
      parts.push(`Matched ${metric.format(matched)}, ${share} of this view.`);
    }
    if (cut) {
      parts.push(`Only ${count(MAX_FRAMES)} frames are drawn: zoom in for the rest.`);
    }
    return parts.join(" ") ||
      `Click a frame to zoom. Frames under ${percent(100 * MIN_FRAME_SHARE)} are not drawn.`;
  }

  frame({ node, left, width }) {
    const frame = element("button", "frame", node.name);
    let top = node;

    while (top.depth > 1) {
      top = top.parent;
    }
    if (node === this.root) {
      frame.append(`: ${this.sumText(node, this.metricIndex)}`);
    } else {
      frame.style.setProperty("--hue", this.hueOf(top.name));
    }
    frame.classList.toggle("root", node === this.root);
    frame.classList.toggle("key", node.isKey);
    frame.classList.toggle("focus", node === this.focus);
    frame.classList.toggle("ancestor", node.depth < this.focus.depth);
    frame.classList.toggle("match", this.matches(node));
    frame.classList.toggle("narrow", width < MIN_LABELLED_SHARE);
    frame.tabIndex = width < MIN_LABELLED_SHARE ? -1 : 0;
    frame.style.setProperty("--depth", node.depth);
    frame.style.left = `${100 * left}%`;
    frame.style.width = `${100 * width}%`;
    frame.addEventListener("click", () => this.zoom(node));
    frame.addEventListener("mousemove", event => this.explain(event, node));
    return frame;
  }

  explain(event, node) {
    const total = this.weight(this.root);
    const share = percent(total ? 100 * this.weight(node) / total : null);
    const entries = this.metrics
      .map((metric, index) => entry("div", metric.name, this.sumText(node, index)))
      .filter((_, index) => !this.select.options[index].hidden);

    entries.push(entry("div", `share of all ${this.select.value}`, share));
    showTooltip(event, node.name, entries);
  }
}

/* Table */

const COLLATOR = new Intl.Collator("en", { numeric: true });

/* Unknown values go last in either direction. */
function compare(a, b, descending) {
  if (!isKnown(a) || !isKnown(b)) {
    return isKnown(b) - isKnown(a);
  }
  const order = typeof a === "number" && typeof b === "number" ? a - b : COLLATOR.compare(a, b);
  return descending ? -order : order;
}

function tableCell(row, column) {
  const value = row[column.name];
  const bound = column.counts_live && row.hidden_frees && isKnown(value) ? "\u2264 " : "";
  const cell = element("td", column.isKey ? "key" : "", bound + column.format(value));

  cell.title = isKnown(value) ? value : "unknown";
  return cell;
}

class Table {
  constructor(rows, keys, metrics) {
    this.rows = rows.map(row => ({
      row,
      text: keys.map(key => plain(row[key])).join(" ").toLowerCase(),
    }));
    this.columns = [...keys.map(name => ({ name, format: plain, isKey: true })), ...metrics];
    this.headers = this.columns.map(column => this.header(column));
    byId("table").tHead.rows[0].replaceChildren(...this.headers);
    byId("table-filter").addEventListener("input", () => this.draw());
    this.sort(leadingMetric(metrics.filter(metric => metric.adds_up), rows));
  }

  header(column) {
    const header = element("th", column.isKey ? "key" : "", element("button", "", column.name));

    header.dataset.name = column.name;
    header.title = column.isKey ? "" : `${column.heading}: ${column.help}`;
    header.addEventListener("click", () => this.sort(column));
    return header;
  }

  sort(column) {
    this.descending = column === this.sorted ? !this.descending : !column.isKey;
    this.sorted = column;
    this.rows.sort((a, b) => compare(a.row[column.name], b.row[column.name], this.descending));
    this.headers.forEach(header => header.removeAttribute("aria-sort"));
    this.headers[this.columns.indexOf(column)]
      .setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.draw();
  }

  draw() {
    const words = byId("table-filter").value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = this.rows.filter(({ text }) => words.every(word => text.includes(word)));
    const shown = found.slice(0, MAX_TABLE_ROWS);
    const kind = words.length ? `matching rows (${count(this.rows.length)} in all)` : "rows";
    const hint = shown.length < found.length ? " Sort or filter to reach the rest." : "";

    byId("table").tBodies[0].replaceChildren(...shown.map(
      ({ row }) => element("tr", "", ...this.columns.map(column => tableCell(row, column)))));
    byId("table-note").textContent =
      `Showing ${count(shown.length)} of ${count(found.length)} ${kind}.${hint}`;
  }
}

function main() {
  const data = JSON.parse(byId("data").textContent);
  const keys = (data.keys || []).map(key => key.name);
  const metrics = readMetrics(data);
  const hueOf = makePalette();

  showSummary(data.summary);
  showMergedCaches(data.merged_caches || []);
  new Timeline(data.timeline || [], keys[0], data.summary.duration, hueOf);
  new FlameGraph(data.paths || [], data.keys || [], metrics.filter(each => each.adds_up), hueOf);
  new Table(data.rows || [], keys, metrics);
  document.body.dataset.ready = "true";
}

main();
