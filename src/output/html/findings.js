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
    figureColumn("held", "count", count),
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
