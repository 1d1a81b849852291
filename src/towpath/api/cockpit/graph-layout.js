// Gives each ticket that has a dependency a column and a row.
// Unrelated chains get rows of their own, and a ticket sits level with its blockers where there is room.

export function layOut({ nodes, edges }) {
  const blockers = Map.groupBy(edges, (edge) => edge.target);
  const places = new Map();
  let top = 0;
  for (const family of families(nodes, edges)) {
    const first = top;
    for (const [column, members] of Map.groupBy(family, (node) => node.depth)) {
      const level = ({ id }) => mean((blockers.get(id) ?? []).map((edge) => places.get(edge.source).row)) ?? first;
      let free = first;
      for (const node of members.toSorted((a, b) => level(a) - level(b))) {
        const row = Math.max(free, level(node));
        places.set(node.id, { column, row });
        free = row + 1;
      }
      top = Math.max(top, free);
    }
  }
  return places;
}

const mean = (values) => (values.length ? values.reduce((sum, value) => sum + value) / values.length : null);

/** The connected groups. Each keeps the order of `nodes`, which is by depth. */
function families(nodes, edges) {
  const parents = new Map();
  const root = (id) => (parents.has(id) ? root(parents.get(id)) : id);
  for (const { source, target } of edges) if (root(source) !== root(target)) parents.set(root(target), root(source));
  return [...Map.groupBy(nodes, (node) => root(node.id)).values()].filter((family) => family.length > 1);
}
