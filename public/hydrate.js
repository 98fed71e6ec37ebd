// Wakes the islands on a page. A page without any never loads the WebAssembly.
const islands = document.querySelectorAll("leptos-island");
if (islands.length > 0) {
  const program = await import("./islands.js");
  await program.default({ module_or_path: "/assets/islands_bg.wasm" });
  program.hydrate();
  for (const island of islands) {
    program[island.dataset.component](island);
  }
  document.documentElement.dataset.hydrated = "";
}
