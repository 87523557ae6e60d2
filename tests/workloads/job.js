// A fixed amount of varied work: parsing, regular expressions, sorting, and garbage.
const words = Array.from({ length: 3000 }, (_, i) => (i * 7919).toString(36));

function tree(depth, seed) {
  if (!depth) return words[seed % words.length];
  return { name: words[(seed * 31) % words.length], parts: [1, 2, 3].map((i) => tree(depth - 1, seed * 3 + i)) };
}

function leaves(node) {
  return typeof node === 'string' ? [node.replace(/[aeiou]+/g, (m) => m.toUpperCase())] : node.parts.flatMap(leaves);
}

for (let round = 0; round < 60; round++) leaves(JSON.parse(JSON.stringify(tree(9, round)))).sort();
