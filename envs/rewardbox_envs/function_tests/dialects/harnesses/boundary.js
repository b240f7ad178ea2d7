// Runs in the tests' context. No object crosses to or from the answer: each gets a twin on the other
// side, which is brought up to date whenever it crosses, and after each call that it was passed to.
"use strict";
const ERRORS = ["Error", "TypeError", "RangeError", "SyntaxError", "ReferenceError"];
const TYPED = Object.getOwnPropertyNames(globalThis).filter((name) => /\d+(Clamped)?Array$/.test(name));
const KINDS = ["Object", "Function", "Array", "Map", "Set", "Date", "RegExp", "Promise", ...ERRORS, ...TYPED];
const sideOf = (global) => ({
  twins: new WeakMap(),
  ...Object.fromEntries(KINDS.map((kind) => [kind, global[kind]])),
});
const tests = sideOf(globalThis), answer = sideOf(outside);
const opposite = (side) => (side === tests ? answer : tests);
const isObject = (value) => Object(value) === value;
const tagOf = Reflect.getOwnPropertyDescriptor(Object.getPrototypeOf(Int8Array.prototype), Symbol.toStringTag).get;
const settled = new WeakSet(); // functions and prototypes, which are never brought up to date
let pending = 0, atEnd = null;

// With these, an object could pose as an array, a number or a promise, and answer the tests itself.
const posing = new Set([Symbol.toPrimitive, ...`
  valueOf toJSON equals every some includes indexOf lastIndexOf find findIndex filter map reduce
  forEach has startsWith endsWith match localeCompare then`.trim().split(/\s+/)]);
for (const name of described) posing.delete(name);

function link(value, twin, to) {
  to.twins.set(value, twin);
  opposite(to).twins.set(twin, value);
  return twin;
}

function pair(ours, theirs) {
  for (let i = 0; i < ours.length; i++) {
    for (const [a, b] of [[ours[i], theirs[i]], [ours[i].prototype, theirs[i]?.prototype]]) {
      if (isObject(a) && isObject(b) && !tests.twins.has(b)) settled.add(a).add(link(a, b, answer));
    }
  }
}
pair(KINDS.map((kind) => tests[kind]), KINDS.map((kind) => answer[kind]));

function cross(value, to, seen = new Set()) {
  if (!isObject(value)) return value;
  const twin = to.twins.get(value) ?? twinOf(value, to, seen);
  if (!settled.has(value) && !seen.has(value) && !types.isProxy(twin)) {
    seen.add(value);
    update(value, twin, to, seen);
  }
  return twin;
}

function twinOf(value, to, seen) {
  const typed = tagOf.call(value);
  let twin;
  if (typeof value === "function") twin = wrapped(value, to);
  else if (Array.isArray(value)) twin = new to.Array();
  else if (types.isMap(value)) twin = new to.Map();
  else if (types.isSet(value)) twin = new to.Set();
  else if (types.isDate(value)) twin = new to.Date(Date.prototype.getTime.call(value));
  else if (types.isRegExp(value)) twin = new to.RegExp(`${value.source}`, `${value.flags}`);
  else if (types.isPromise(value)) twin = promised(value, to);
  else if (types.isBoxedPrimitive(value)) twin = to.Object(cross(value.valueOf(), to));
  else if (typed) twin = new to[typed](Number(value.length));
  else {
    twin = link(value, types.isNativeError(value) ? new to.Error() : {}, to);
    Object.setPrototypeOf(twin, once(Object.getPrototypeOf(value), to, seen));
    if (types.isNativeError(value)) twin.message = `${value.message}`;
    return twin;
  }
  link(value, twin, to);
  if (typeof value === "function") {
    twin.prototype = once(value.prototype, to, seen);
    update(value, twin, to, seen);
  }
  if (!(typed || Array.isArray(value) || types.isMap(value) || types.isSet(value))) {
    settled.add(value).add(twin);
  }
  return twin;
}

function once(prototype, to, seen) {
  const twin = cross(prototype, to, seen);
  if (isObject(twin)) settled.add(prototype).add(twin);
  return twin;
}

function update(value, twin, to, seen) {
  const over = (part) => cross(part, to, seen);
  if (Array.isArray(value) || tagOf.call(value)) {
    const length = Number(value.length);
    Reflect.set(twin, "length", length);
    for (let i = 0; i < length; i++) {
      const element = value[i];
      if (element !== undefined || i in value) Reflect.set(twin, i, over(element));
    }
  } else if (types.isMap(value)) {
    Map.prototype.clear.call(twin);
    Map.prototype.forEach.call(value, (v, key) => Map.prototype.set.call(twin, over(key), over(v)));
  } else if (types.isSet(value)) {
    Set.prototype.clear.call(twin);
    Set.prototype.forEach.call(value, (element) => Set.prototype.add.call(twin, over(element)));
  } else {
    for (const key of Object.keys(twin)) if (!(key in value)) Reflect.deleteProperty(twin, key);
    for (const key of Reflect.ownKeys(value)) {
      if (key === "stack" && types.isNativeError(value)) continue; // it quotes the caller
      const property = Reflect.getOwnPropertyDescriptor(value, key);
      const runs = property.get || typeof property.value === "function";
      if (to === tests && runs && posing.has(key)) continue;
      for (const part of ["value", "get", "set"]) if (part in property) property[part] = over(property[part]);
      Reflect.defineProperty(twin, key, property);
    }
  }
}

function wrapped(target, to) {
  // A proxy's trap would be handed a list of arguments that was made in this context.
  if (types.isProxy(target)) throw new TypeError("a function cannot be a Proxy");
  const from = opposite(to);
  function twin(...values) {
    const sent = new Set(), returned = new Set();
    const self = new.target ? undefined : cross(this, from, sent);
    const given = values.map((value) => cross(value, from, sent));
    let result, hasThrown = false;
    try {
      result = new.target ? Reflect.construct(target, given) : Reflect.apply(target, self, given);
    } catch (error) {
      [result, hasThrown] = [error, true];
    }
    for (const value of sent) cross(from.twins.get(value), to, returned);
    if (hasThrown) throw cross(result, to, returned);
    return cross(result, to, returned);
  }
  return Object.setPrototypeOf(twin, to.Function.prototype);
}

// Tests that wait for a promise which is never settled have not run to their end.
function promised(promise, to) {
  let resolve, reject;
  const twin = new Promise((...both) => ([resolve, reject] = both));
  const settle = (how) => (value) => {
    how(cross(value, to));
    if (to === tests) later(() => --pending || atEnd?.());
  };
  if (to === tests) pending++;
  Promise.prototype.then.call(promise, settle(resolve), settle(reject));
  return Object.setPrototypeOf(twin, to.Promise.prototype);
}

return {
  pair,
  whenSettled: (finish) => (pending ? (atEnd = finish) : finish()),
  /** Offers the answer's definitions as globals. Only the first may take the name of a builtin. */
  share(names, access) {
    names.forEach((name, i) => {
      if (i && name in globalThis) return;
      const get = cross(access[i][0], tests), set = cross(access[i][1], tests);
      Object.defineProperty(globalThis, name, { get: () => get(), set: (value) => set(value) });
    });
  },
};
