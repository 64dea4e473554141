/* SPDX-License-Identifier: MIT */
/* The sections that answer one question each: what grew, what was live, who holds it. */

function showHistory(rows, kills, hueOf) {
  const { series_start: start, series_end: end } = rows[0];
  /* The captures of another boot or host have other times. */
  const lines = rows.filter(row => row.series_start === start).map(row =>
    ({ name: plain(row.container), series: row.series, legend: change(row.rise_bytes) }));

  byId("history-section").hidden = false;
  new Timeline("history", lines, { start, duration: end - start }, kills, hueOf);
  byId("history-note").textContent = "From the snapshots. The legend has each one's largest rise.";
}

function showLive(rows, key, summary, kills, hueOf) {
  const lines = [...rows].sort((a, b) => b.live_bytes - a.live_bytes).map(row => ({
    name: key ? plain(row[key.name]) : "all",
    series: row.series || [],
    legend: qualified(row, LIVE_BYTES),
    last: row.live_bytes,
    error: row.live_bytes_error,
  }));

  new Timeline("timeline", lines, { ...summary, omitted: summary.omitted_series }, kills, hueOf);
}

function showLeaks(leaks) {
  byId("leaks-section").hidden = false;
  byId("leaks").append(...leaks.map(leak => element("li", "",
    element("b", "", `${leak.container}: ${leak.function}`),
    ` has ${qualified(leak, LIVE_BYTES)} live, and gains ${bytes(leak.growth)}/s.`,
    element("code", "", plain(leak.stack).replaceAll(";", " > ")))));
}

function showMoments(rows) {
  new Table("moments", rows, [
    textColumn("container"),
    textColumn("function"),
    { ...LIVE_BYTES, label: "live bytes" },
    figureColumn("time", "at", seconds, "the last step of the timeline before the kill"),
  ]).draw();
}

function showHolders(holders) {
  new Table("holders", holders, [
    textColumn("container"),
    figureColumn("held_bytes", "held bytes", bytes, "which the container pays for"),
    figureColumn("held", "count", number => number ? count(number) : "-"),
    textColumn("object"),
    sentenceColumn("holder"),
    sentenceColumn("example"),
  ]).draw();
}

function showUses(uses, { mem_total: total, dying }) {
  const hueOf = makePalette();
  const used = uses.filter(use => use.bytes > 0);

  byId("uses-section").hidden = false;
  byId("uses-note").textContent = `The lines add up to ${bytes(total)}.` +
    (dying > 0 ? ` ${count(dying)} removed cgroups are still dying.` : "");
  byId("uses").append(...used.map(use => entry("li", use.use, bytes(use.bytes), hueOf(use.use))));
  byId("uses-bar").append(...used.map(use => {
    const part = element("span");

    part.title = use.use;
    part.style.flexGrow = use.bytes / total * 1000;
    part.style.setProperty("--hue", hueOf(use.use));
    return part;
  }));
}

/* The marks are those of enum block_mark, in model/snapshot.h. */
function showBlocks(blocks, blockers, { block_bytes: size }, hueOf) {
  const marks = new Map([
    ...blockers.filter(({ mark }) => mark).map(blocker => [String.fromCharCode(blocker.mark), {
      name: plain(blocker.container),
      fill: `hsl(${hueOf(blocker.container)}, 65%, var(--series-light))`,
      gain: `+${count(blocker.gain_low)} to ${count(blocker.gain_high)}`,
    }]),
    ["o", { name: "other containers", fill: "var(--text)" }],
    ["u", { name: "only pages that nobody pays for", fill: "var(--muted)" }],
    ["h", { name: "the pool of huge pages", fill: "var(--match)" }],
    ["m", { name: "user pages, which can be moved", fill: "var(--movable)" }],
    [".", { name: "free", fill: "var(--line)" }],
  ]);
  const painted = (node, { name, fill }) => {
    node.style.setProperty("--fill", fill);
    node.title = name;
    return node;
  };

  byId("blocks-section").hidden = false;
  byId("blocks-note").textContent = `Of the blocks of ${bytes(size)}, ${count(blocks.free)} are ` +
    `free, compaction could make ${count(blocks.compactable)} more, and ${count(blocks.blocked)} ` +
    "are blocked. The legend has what ending a container would gain.";
  byId("blocks").append(...[...blocks.map].map(mark =>
    painted(element("span"), marks.get(mark) || { name: "no memory", fill: "none" })));
  byId("blocks-legend").append(...[...marks].filter(([mark]) => blocks.map.includes(mark))
    .map(([, kind]) => painted(entry("li", kind.name, kind.gain || "", 0), kind)));
}
