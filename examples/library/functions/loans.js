import { readTable } from "../libs/tables.js";

const DAY = 24 * 60 * 60 * 1000;

/** @typedef {{member: string, title: string, due: Date, returned: boolean}} Loan */

/**
 * List every loan.
 * @returns {Promise<Loan[]>}
 */
export async function loadLoans() {
  const rows = await readTable("loans.csv");
  return rows.map((row) => ({ ...row, due: new Date(row.due), returned: row.returned !== "" }));
}

/**
 * Work out the fine, in cents, for a book that is still out on a day.
 * @param {Date} due
 * @param {Date} day
 * @returns {number}
 */
export function fineFor(due, day) {
  const daysLate = Math.floor((day - due) / DAY);
  return Math.max(daysLate, 0) * 20;
}
