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
    description: [row.description, row.top_directory].filter(Boolean).join("; most in ") || null,
  }));
  const byKernel = "by the kernel's own count";
  const isLegacy = summary.memory_stat_source === "memory.kmem.usage_in_bytes";
  const withSnapshot = [
    figureColumn("rise_bytes", "rose by", bytes, "the most that it gained between two snapshots"),
    figureColumn("growth_bytes", "growth", change,
      "the change in what it holds, and what it allocated that nobody pays for"),
    figureColumn("held_bytes", "held bytes", bytes, `all kinds of kernel memory, ${byKernel}`),
    figureColumn("used_bytes", "used", bytes, "all of its memory, which counts against its limit"),
    figureColumn("limit", "limit", bytes, "of its memory"),
    figureColumn("explained_bytes", "explained", bytes, "the growth that the trace saw"),
    figureColumn("reclaimable_bytes", "reclaimable", bytes, "what the kernel can give back"),
  ];
  const without = [
    figureColumn("memory_stat", isLegacy ? "kmem.usage change" : "slab change", change, byKernel),
  ];

  new Table("containers", rows, knownColumns(rows, [
    textColumn("container"),
    textColumn("image"),
    ...(hasSnapshot ? withSnapshot : without),
    { ...LIVE_BYTES, label: "live bytes", help: "allocated in this domain, and not yet freed" },
    sentenceColumn("description", "most of it"),
  ])).draw();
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
    figureColumn("anon_bytes", "anonymous", bytes, "the processes' own memory"),
    figureColumn("shmem_bytes", "tmpfs", bytes, "files in memory, and shared memory"),
    figureColumn("pid", "pid", plain),
  ])).draw();
}

function main() {
  const { summary, table } = readData();
  const [keys, rows, kills] = ["keys", "rows", "oom_kills"].map(table);
  const metrics = readMetrics(table("metrics"));
  const weights = metrics.filter(metric => metric.adds_up);
  const hueOf = makePalette();

  document.body.dataset.ready = "true";
  showSummary(summary);
  showScope(table("scope"));
  showMergedCaches(table("merged_caches"));
  showVerdict(table("sentences"));
  hideTooltipOnTouch();
  for (const [name, show] of Object.entries({
    history: records => showHistory(records, kills, hueOf),
    leaks: showLeaks,
    oom_kills: showKills,
    at_kills: showMoments,
    containers: records => showContainers(records, table("advice"), summary),
    holders: showHolders,
    blocks: ([blocks]) => showBlocks(blocks, table("blockers"), summary, hueOf),
    uses: records => showUses(records, summary),
  })) {
    const records = table(name);

    if (records.length) {
      show(records);
    }
  }
  showLive(table("timeline"), keys[0], summary, kills, hueOf);
  new FlameGraph(table("paths"), keys, weights, summary, hueOf);
  new Table("table", rows, [...keys.map(key => textColumn(key.name)), ...metrics],
    summary.omitted_rows).sort(leadingMetric(metrics, rows, summary.weight));
}

main();
