const assert = require("assert");

function check(n, want) {
  assert.strictEqual(JSON.stringify(divisors(n)), JSON.stringify(want));
}

const cases = [
  [7, [1, 7]],
  [13, [1, 13]],
  [9, [1, 3, 9]],
  [10, [1, 2, 5, 10]],
  [12, [1, 2, 3, 4, 6, 12]],
  [16, [1, 2, 4, 8, 16]],
];
cases.forEach(([n, want]) => check(n, want));
