/* SPDX-License-Identifier: MIT */
/*
 * Reads the JSON in #data. Tenants choose the names in it, so a name reaches the page only as text,
 * and indexes only a Map. The build joins this file and the other scripts into one.
 */
"use strict";

/* Turns a table as output/html.c packs it into a list of records. One value may stand for all. */
function unpack({ length, words, columns }) {
  const text = index => (Array.isArray(index) ? index.map(text).join(";") : words[index]);

  return Array.from({ length }, (_, row) => Object.fromEntries(columns.map(
    ({ name, values, indexes }) =>
      [name, values ? values[row % values.length] : text(indexes[row % indexes.length])])));
}

/* A table that the report lacks is empty. */
function readData() {
  const data = JSON.parse(byId("data").textContent);

  return { summary: data.summary, table: name => (data[name] ? unpack(data[name]) : []) };
}
