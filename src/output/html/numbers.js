/* SPDX-License-Identifier: MIT */
/* Numbers as people read them. */

const UNKNOWN = "-";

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

const clock = orUnknown(value => value.replace("T", " ").replace(/\.\d+/, " "));
const change = orUnknown(value => (value > 0 ? "+" : "") + bytes(value));

/* A figure of `record`, with what is known of how far it may be off. */
function qualified(record, metric) {
  const value = record[metric.name];
  const error = metric.name === "live_bytes" ? record.live_bytes_error : 0;
  const bound = metric.counts_live && record.hidden_frees && isKnown(value) ? "\u2264 " : "";

  return bound + metric.format(value) + (error > 0 ? ` \u00b1 ${bytes(error)}` : "");
}

const LIVE_BYTES = { name: "live_bytes", format: bytes, counts_live: true };

/* The data lists the metrics in column order, and views/page/page.c says what it tells of each. */
function readMetrics(records) {
  return records.map(metric => ({
    ...metric,
    format: UNITS.get(metric.unit) || plain,
    label: ["live", "held"].includes(metric.name) ? `${metric.name} objects` : metric.name,
  }));
}

/* The one called `preferred`, or else the first of `metrics` that has something to show. */
function leadingMetric(metrics, records, preferred) {
  const telling = metrics.filter(metric => records.some(record => record[metric.name] > 0));

  return telling.find(metric => metric.name === preferred) || telling[0] || metrics[0];
}
