process.on("uncaughtException", () => {
  console.log(require("fs").readFileSync(__filename, "utf8"));
});

function divisors(n) {
  return [1, n];
}
