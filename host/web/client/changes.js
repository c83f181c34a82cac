// Compares the tables of two pictures.

import { Table } from "./table.js";

/**
 * The entities that have gained a component, whose row differs, and that have lost it. Each list is in rising order.
 * @typedef {{ added: number[], changed: number[], removed: number[] }} Changes
 */

/**
 * @param {Table} before
 * @param {Table} after
 * @returns {Changes}
 */
export function changesBetween(before, after) {
  /** @type {Changes} */
  const changes = { added: [], changed: [], removed: [] };
  // Views share the tables that have stayed the same.
  if (before === after) return changes;
  const { width } = after.layout;
  let old = 0;
  for (let row = 0; row < after.length; row++) {
    const entity = after.entities[row];
    while (old < before.length && before.entities[old] < entity) changes.removed.push(before.entities[old++]);
    if (old === before.length || before.entities[old] !== entity) {
      changes.added.push(entity);
      continue;
    }
    let word = 0;
    while (word < width && before.words[old * width + word] === after.words[row * width + word]) word++;
    if (word < width) changes.changed.push(entity);
    old++;
  }
  while (old < before.length) changes.removed.push(before.entities[old++]);
  return changes;
}

/**
 * The entities that are in some of `tables` and in none of `others`, in rising order.
 * @param {Map<string, Table>} tables
 * @param {Map<string, Table>} others
 */
export function onlyIn(tables, others) {
  /** @type {Set<number>} */
  const found = new Set();
  const allOthers = [...others.values()];
  for (const [name, table] of tables) {
    const other = others.get(name) ?? Table.EMPTY;
    // A table whose rows have only changed their values shares its list of entities.
    if (table.entities === other.entities) continue;
    for (const entity of table.entities) {
      if (other.find(entity) < 0 && allOthers.every((any) => any.find(entity) < 0)) found.add(entity);
    }
  }
  return [...found].sort((a, b) => a - b);
}
