// hot.js [json] SECONDS
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

const text = JSON.stringify(Array.from({ length: 20000 }, (_, i) => 'x'.repeat(200) + i));
const work = process.argv[2] === 'json' ? () => JSON.parse(text) : () => fibonacci(25);

for (const end = Date.now() + 1000 * process.argv.at(-1); Date.now() < end; ) work();
