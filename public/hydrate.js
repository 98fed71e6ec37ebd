// Wakes the islands on a page. A page without any never loads the WebAssembly.
const awake = new WeakSet();
let loading;

async function load() {
  const program = await import("./islands.js");
  await program.default({ module_or_path: "/assets/islands_bg.wasm" });
  program.hydrate();
  return program;
}

async function wake() {
  const islands = document.querySelectorAll("leptos-island");
  if (islands.length === 0) return;
  const program = await (loading ??= load());
  for (const island of islands) {
    if (!awake.has(island)) program[island.dataset.component](island);
    awake.add(island);
  }
  document.documentElement.dataset.hydrated = "";
}

// A part of the page that has been replaced brings islands of its own.
document.addEventListener("swapped", wake);
await wake();
