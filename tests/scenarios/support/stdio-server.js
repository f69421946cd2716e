// A language or tool server with the usual bug: a timer keeps it alive after its stdin has ended.
// With the argument "spin" it then uses a sixth of a CPU, as one that loops on EPIPE would.
const spins = process.argv[2] === "spin";
process.stdin.on("data", () => {});
process.stdin.on("end", () => {
  if (!spins) return;
  setInterval(() => {
    for (const until = Date.now() + 20; Date.now() < until; );
  }, 100);
});
setInterval(() => {}, 5000);
require("fs").writeFileSync("ready", "");
