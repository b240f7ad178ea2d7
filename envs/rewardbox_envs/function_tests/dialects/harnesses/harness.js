// The answer runs here, as any script does. The tests run in a context of their own, with their own
// builtins and their own copy of each package. Strict mode hides callers from the answer.
"use strict";
const fs = require("fs"), vm = require("vm"), { builtinModules, createRequire } = require("module");
const settings = $settings;
fs.unlinkSync(__filename);

const { writeSync } = fs, exit = process.reallyExit.bind(process), later = setImmediate;
const context = vm.createContext(), inside = vm.runInContext("globalThis", context);
const compile = (source, names, parsingContext) => vm.compileFunction(source, names, { parsingContext });

const loaded = new inside.Map();
function load(name, find = require) {
  const file = find.resolve(name);
  if (builtinModules.includes(file) || file.startsWith("node:")) {
    Object.freeze(find(name).strict);
    return Object.freeze(find(name));
  }
  if (file.endsWith(".json")) return find(name);
  if (!loaded.has(file)) {
    const module = { exports: {} }, near = createRequire(file);
    loaded.set(file, module);
    const run = compile(fs.readFileSync(file, "utf8"), ["exports", "require", "module"], context);
    run.call(module.exports, module.exports, (other) => load(other, near), module);
  }
  return loaded.get(file).exports;
}
const modules = new inside.Map(settings.modules.map((name) => [name, load(name)]));

// Node's `assert` spreads its arguments, which goes by way of these.
const fixed = { writable: false, configurable: false };
Object.defineProperty(Array.prototype, Symbol.iterator, fixed);
Object.defineProperty(Object.getPrototypeOf([].values()), "next", fixed);

function fail(error) {
  try {
    if (JSON.stringify([1]) === JSON.stringify([2])) writeSync(2, "\nrefused: replaced_comparison\n");
    writeSync(2, `$${error?.name}: $${error?.message ?? error}\n`);
  } finally {
    exit(1);
  }
}
process.on("uncaughtException", fail).on("unhandledRejection", fail);

const boundary = compile($boundary, ["outside", "types", "described", "later"], context)(
  globalThis, { ...require("util").types }, settings.described, later,
);
const quiet = Object.fromEntries(Object.keys(console).map((name) => [name, () => {}]));
// Node's own `console.assert` only prints, and the program goes on to succeed.
inside.console = { ...quiet, assert: (holds) => void (holds || fail("AssertionError")) };
inside.process = Object.create(process, { exit: { value: exit }, exitCode: { writable: true } });
inside.global = inside;
for (const name of Object.getOwnPropertyNames(globalThis)) {
  // Some of Node's globals take long to load, so only those that the tests name are passed on.
  if (!(name in inside) && settings.tests.includes(name)) inside[name] = globalThis[name];
}

const main = { exports: {} };
const get = (name) => modules.get(name) ?? require(name);
get.main = main;
const tests = compile(settings.tests, ["require", "module", "exports"], context);
const answer = compile(settings.answer, ["require", "module", "exports", "__filename", "__dirname"]);
const names = inside.Array.from(settings.names), tested = inside.process;
try {
  const theirs = answer(require, module, exports, __filename, __dirname);
  boundary.share(names, theirs[1]);
  const ours = tests(get, main, main.exports);
  boundary.pair(ours[0], theirs[0]);
  ours[1]();
  boundary.whenSettled(() => (tested.exitCode ? exit(1) : writeSync(1, settings.proof)));
} catch (error) {
  fail(error);
}
