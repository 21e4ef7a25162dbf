import { readFile } from "node:fs/promises";

/** Read a data file whose values are separated by commas, and never quoted. */
export async function readTable(name) {
  const text = await readFile(DATA_FILES[name], "utf8");
  const [columns, ...rows] = text.trim().split(/\r?\n/).map((line) => line.split(","));
  return rows.map((row) => Object.fromEntries(columns.map((column, place) => [column, row[place]])));
}
