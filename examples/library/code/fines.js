// Compiled by generalagent from: {"description": "c11340381ac57a9e", "functions": {"fineFor": "7737a8220f7cfc24", "loadLoans": "f7bf440322ffeccf"}, "code": "9f2389b4e522f61a", "fixes": []}
/**
 * Total the fines that each member owes on a day, in cents.
 * @param {Date} day
 */
export async function run(day) {
  const out = (await loadLoans()).filter((loan) => !loan.returned);
  streamWriter.writeEvent({ booksOut: out.length });
  const owed = new Map();
  for (const { member, due } of out) {
    const fine = fineFor(due, day);
    if (fine > 0) owed.set(member, (owed.get(member) ?? 0) + fine);
  }
  return owed;
}
