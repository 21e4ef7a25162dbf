// Compiled by generalagent from: {"description": "103604a8234c71a7", "functions": {"loadLoans": "f7bf440322ffeccf"}, "code": "8c652a564709a05f", "fixes": []}
/**
 * List the titles that were borrowed most often.
 * @param {integer} [top] - How many to list.
 */
export async function run(top = 3) {
  const counts = new Map();
  for (const { title } of await loadLoans()) counts.set(title, (counts.get(title) ?? 0) + 1);
  const titles = [...counts].map(([title, loans]) => ({ title, loans }));
  return titles.sort((a, b) => b.loans - a.loans || a.title.localeCompare(b.title)).slice(0, top);
}
