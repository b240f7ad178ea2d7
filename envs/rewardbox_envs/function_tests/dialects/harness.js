// What the tests compare with is taken, and frozen, before the answer runs.
const require$mark = require;
const write$mark = require("fs").writeSync;
[$modules].forEach((name) => Object.freeze(require(name)));
const console$mark = Object.freeze({
  ...console,
  // Node's own only prints, and the program goes on to succeed.
  assert: require("assert").ok,
});

(() => {
$answer
;((console, require) => {
$tests
})(console$mark, require$mark);
write$mark(1, "$mark\n");
})();
