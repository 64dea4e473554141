/* SPDX-License-Identifier: MIT */
/* Chooses the columns of each table, and puts the page together. */

function figureColumn(name, label, format, help) {
  return { name, label, format, help };
}

/* Only those that some record has a value for. */
function knownColumns(records, columns) {
  return columns.filter(({ name }) => records.some(record => isKnown(record[name])));
}

function showContainers(containers, advice, summary) {
  const hasSnapshot = containers.some(row => isKnown(row.held_bytes));
  const rows = containers.map(row => ({
    ...row,
    container: row.exited && row.container !== "[exited]"
      ? `${row.container} (exited)` : row.container,
    description: [row.description, row.top_directory].filter(Boolean).join(" ") || null,
  }));
  const byKernel = "by the kernel's own count";
  const isLegacy = summary.memory_stat_source === "memory.kmem.usage_in_bytes";
  const withSnapshot = [
    figureColumn("growth_bytes", "growth", change,
      "the change in what it holds, and what it allocated that nobody pays for"),
    figureColumn("held_bytes", "held", bytes, `all kinds of kernel memory, ${byKernel}`),
    figureColumn("explained_bytes", "explained", bytes, "the growth that the trace saw"),
    figureColumn("reclaimable_bytes", "reclaimable", bytes, "what the kernel can give back"),
    figureColumn("limit", "limit", bytes, "of its memory"),
  ];
  const without = [
    figureColumn("memory_stat", isLegacy ? "kmem.usage change" : "slab change", change, byKernel),
  ];

  new Table("containers", rows, knownColumns(rows, [
    textColumn("container"),
    textColumn("image"),
    ...(hasSnapshot ? withSnapshot : without),
    { ...LIVE_BYTES, label: "live", help: "allocated in this domain, and not yet freed" },
    textColumn("description", "top holder"),
  ]), summary.omitted_containers).draw();
  byId("advice").append(...advice.map(({ text, command }) =>
    element("li", "", text, command ? ": " : "", element("code", "", command || ""))));
}

function showKills(kills) {
  new Table("kills", kills, knownColumns(kills, [
    textColumn("container"),
    textColumn("comm", "victim"),
    { ...textColumn("wall_time", "clock"), format: clock },
    figureColumn("time", "at", seconds, "from the start of the recording"),
    figureColumn("limit", "limit", bytes, "the limit that was reached"),
    figureColumn("kernel_bytes", "kernel", bytes, "the kernel's part of it"),
    figureColumn("pid", "pid", plain),
  ])).draw();
}

function main() {
  const { summary, table } = readData();
  const [keys, rows, kills, containers] = ["keys", "rows", "oom_kills", "containers"].map(table);
  const metrics = readMetrics(table("metrics"));
  const weights = metrics.filter(metric => metric.adds_up);
  const hueOf = makePalette();

  document.body.dataset.ready = "true";
  showSummary(summary);
  showScope(table("scope"));
  showMergedCaches(table("merged_caches"));
  if (kills.length) {
    showKills(kills);
  }
  if (containers.length) {
    showContainers(containers, table("advice"), summary);
  }
  new Timeline(table("timeline"), keys.length ? keys[0].name : null, summary, kills, hueOf);
  new FlameGraph(table("paths"), keys, weights, summary.weight, hueOf);
  new Table("table", rows, [...keys.map(key => textColumn(key.name)), ...metrics],
    summary.omitted_rows).sort(leadingMetric(metrics, rows, summary.weight));
}

main();
