// A language or tool server with the usual bug: a timer keeps it alive after its stdin has ended.
// With an argument it then uses a sixth of a CPU: "spin" on writes that fail, "freeze" on nothing.
const fs = require("fs");
const mode = process.argv[2];
process.stdin.on("data", () => {});
process.stdin.on("end", () => {
  if (!mode) return;
  setInterval(() => {
    for (const until = Date.now() + 20; Date.now() < until; ) {
      try {
        if (mode === "spin") fs.writeSync(1, "the client has gone\n");
      } catch {}
    }
  }, 100);
});
setInterval(() => {}, 5000);
fs.writeFileSync("ready", "");
