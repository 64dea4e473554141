/* SPDX-License-Identifier: MIT */
/* The top of the page, and the notes at its end. */

function definition(term, value, className = "") {
  return element("div", className, element("dt", "", term), element("dd", "", value));
}

/* As on the terminal, a smaller share of missing events raises no alarm. */
const ALARMING_PERCENT = 0.1;

function isTrifle({ missing_percent: missing }) {
  return isKnown(missing) && missing < ALARMING_PERCENT;
}

function showVerdict(sentences) {
  byId("verdict").hidden = !sentences.length;
  byId("verdict").append(...sentences.map(({ text }) => element("li", "", text)));
}

function showAlerts(summary) {
  const warnings = summary.warnings || [];
  const causes = ["lost", "missed"]
    .filter(name => summary[name] > 0)
    .map(name => `${count(summary[name])} events ${name}`);

  if (summary.missing_percent) {
    causes.push(`${summary.missing_percent.toPrecision(2)}% of all`);
  }
  byId("incomplete").hidden = summary.complete !== false || isTrifle(summary);
  byId("incomplete").textContent =
    `This capture is incomplete${causes.length ? ": " : ""}${causes.join(", ")}. ` +
    "Totals may be too low, and live figures wrong either way.";
  byId("warnings").hidden = !warnings.length;
  byId("warnings").replaceChildren(...warnings.map(warning => element("li", "", warning)));
}

function showScope(scope) {
  byId("scope").hidden = !scope.length;
  byId("scope").append(...scope.map(
    ({ what, text }) => element("li", "", element("b", "", what), " ", text)));
}

function showTotals(summary) {
  const totals = byId("totals");
  const alarm = isTrifle(summary) ? "" : "bad";

  if (isKnown(summary.held_bytes)) {
    totals.append(definition("Held", bytes(summary.held_bytes)));
    if (isKnown(summary.held_change)) {
      totals.append(definition("Change in held", change(summary.held_change)));
    }
    totals.append(
      definition("Reclaimable", bytes(summary.reclaimable_bytes)),
      definition("All memory", bytes(summary.mem_total)));
  }
  if (isKnown(summary.allocs) || !isKnown(summary.held_bytes)) {
    totals.append(
      definition("Live at the end", qualified(summary, LIVE_BYTES)),
      definition("Allocated", bytes(summary.bytes_alloc)),
      definition("Allocations", count(summary.allocs)),
      definition("Lost", count(summary.lost), summary.lost > 0 ? alarm : ""));
    if (summary.missed > 0) {
      totals.append(definition("Missed", count(summary.missed), alarm));
    }
  } else {
    byId("timeline-section").hidden = true;
    byId("flame-title").textContent = "Kinds and caches";
  }
}

function showSummary(summary) {
  const frees = summary.all_frees_seen ? "all frees seen" : "some frees may be unseen";

  document.title = `kmem ${summary.host || "report"}`;
  byId("host").textContent = summary.host || "report";
  byId("facts").textContent = [
    summary.kernel && `Linux ${summary.kernel}`,
    summary.date,
    summary.snapshot_date && summary.snapshot_date !== summary.date &&
      `snapshot of ${summary.snapshot_date}`,
    isKnown(summary.duration) && seconds(summary.duration),
    isKnown(summary.records) && `${count(summary.records)} events`,
    summary.domain && `domain ${summary.domain}`,
    summary.source && `source ${summary.source}`,
    isKnown(summary.live_bytes) && frees,
    "each container is the one that pays",
  ].filter(Boolean).join(" \u00b7 ");
  showAlerts(summary);
  showTotals(summary);
  for (const [name, value] of Object.entries(summary)) {
    if (name !== "warnings") {
      byId("details").append(definition(name, plain(value)));
    }
  }
}

function showMergedCaches(caches) {
  byId("merged").hidden = !caches.length;
  byId("merged-caches").append(
    ...caches.map(({ cache, aliases }) => definition(cache, aliases.replaceAll(",", ", "))));
}
